#ifndef EARWITNESS_SERVER_RECALL_PLANNER_PLANNER_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_PLANNER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/plan.pb.h"

namespace earwitness {

class QuestionTagger;

// What a question's words may refer to.
struct QuestionContext {
  // The space's names and aliases.
  std::vector<std::string> names;
  // The space's taught and supplied sound labels.
  std::vector<std::string> sounds;
  absl::Time now;
  absl::TimeZone zone;
  // The delivery labels that clients have supplied.
  std::vector<std::string> deliveries;
  // The question was spoken, so a word that sounds like one of the names is taken for it.
  bool transcribed = false;
};

struct Understanding {
  enum Outcome : uint8_t {
    kPlanned,
    kNotUnderstood,  // No question to the memory: a command, a statement or small talk.
    kNotKnowable,    // Audio cannot tell, as with lying or illness.
  };
  Outcome outcome = kNotUnderstood;
  // Unless planned, it only selects what the question seems to be about, for the nearest evidence.
  // "I" is `me`. A name that the space does not know is passed on as it was written.
  v1::Plan plan;
  // The chance that the projection and the reduction are the ones meant.
  float confidence = 0;
};

// Turns an English question, typed or transcribed, into a plan. One about the record gets a
// selection and a reduction. One about what was told, and any that is in doubt, goes whole to the
// reader, as FIELD_ANSWER with no selection. Thread-safe.
absl::StatusOr<Understanding> PlanQuestion(const QuestionTagger& tagger, std::string_view question,
                                           const QuestionContext& context);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_PLANNER_H_
