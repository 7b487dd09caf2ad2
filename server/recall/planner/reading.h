#ifndef EARWITNESS_SERVER_RECALL_PLANNER_READING_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_READING_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/recall/planner/planner.h"

namespace earwitness::planner {

// What a word says about the records wanted. In the order of SLOTS in training/markup.py.
enum class Slot : uint8_t {
  kNone,
  kTopic,
  kSpeaker,
  kOwner,
  kVisitor,  // A speaker known by a trade, such as `the plumber`.
  kAssistant,
  kMedia,
  kDelivery,
  kSound,
  kSilent,  // Nobody was talking.
  kSaid,    // When it was said.
  kAbout,   // The date that the talk was about.
  kEither,
  kFirst,  // These three say which value a side of a comparison takes.
  kLast,
  kPrevious,
};

// Which selection a word belongs to. In the order of PARTS in training/markup.py.
enum class Part : uint8_t { kMain, kSideA, kSideB, kBefore, kAfter };

// A word, a clitic such as `'s`, a stop, or the whole of one of the space's names.
struct TaggedWord {
  std::string written;
  // In lower case.
  std::string text;
  // The space's spelling, if this is one of its names.
  std::string name;
  Slot slot = Slot::kNone;
  Part part = Part::kMain;
  // It belongs in the question for the reader.
  bool read = false;
};

// What the heads make of a question. The classes are those of the frames in training/examples.
struct Reading {
  std::vector<TaggedWord> words;
  std::string_view field = "none";
  std::string_view reduction = "one";
  std::string_view unit = "exchange";
  std::string_view value_type = "thing";
  // The chance that the field and the reduction are right.
  float confidence = 0;
};

// FAILED_PRECONDITION if `encoder` is not the model that the heads were trained on.
absl::StatusOr<Reading> ReadQuestion(const TextEncoder& encoder, std::string_view question,
                                     const QuestionContext& context);

bool IsStop(const TaggedWord& word);

// The words as they were written, less the stops.
std::string Join(absl::Span<const TaggedWord> words);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_READING_H_
