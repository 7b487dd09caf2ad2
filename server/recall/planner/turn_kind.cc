#include "server/recall/planner/turn_kind.h"

#include <string_view>

#include "proto/support/status_macros.h"
#include "server/english/words.h"
#include "server/recall/planner/reading.h"

namespace earwitness {

absl::StatusOr<v1::ClassifyTurnResponse> JudgeTurn(const QuestionTagger& tagger,
                                                   std::string_view text) {
  using enum planner::Purpose;
  // A query is no evidence, so a fact that is taken for one is lost. The other mistake costs only
  // an answer.
  constexpr float kMinQueryChance = 0.8F;
  ASSIGN_OR_RETURN(const planner::Reading reading, planner::ReadQuestion(tagger, text, {}));
  v1::ClassifyTurnResponse judged;
  if (reading.words.empty()) return judged;
  const float query = reading.Chance({kTold, kRecord, kUnknowable, kFollowUp});
  const float fact = reading.Chance({kFact, kBoth});
  const float other = reading.Chance({kOther});
  // `Remind me what ...` asks for something known before, whatever follows.
  const auto& words = reading.words;
  const bool recalls = words.size() > 3 && words[0].text == "remind" && query > fact &&
                       IsOneOf(words[2].text, "what where when who which why how");
  if ((query >= kMinQueryChance || recalls) && !reading.cut_short) {
    judged.set_kind(v1::TURN_KIND_QUERY);
    judged.set_confidence(query);
  } else {
    // What is likelier a question is no fact, though it is not surely a query.
    const bool tells = fact >= other && (fact >= query || reading.cut_short);
    judged.set_kind(tells ? v1::TURN_KIND_FACT : v1::TURN_KIND_OTHER);
    judged.set_confidence(tells ? fact : other);
  }
  return judged;
}

}  // namespace earwitness
