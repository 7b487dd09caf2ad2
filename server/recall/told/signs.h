#ifndef EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_
#define EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "server/recall/outcome.h"
#include "server/recall/read/passage.h"

namespace earwitness {

// What tells whether the built-in reader's answer is right. Chances are given as log odds. None
// moves with the number of records.
enum AnswerSign : uint8_t {
  kSignBias,
  // How sure the reader is.
  kSignAnswered,  // That anything answers.
  kSignRoughly,
  kSignCited,     // The least sure mark among the turns that the answer is taken from.
  kSignMistyped,  // 1 if it asks for a day, a time or a number, and gets none.
  // 1 for that form of answer.
  kSignYes,
  kSignSeveral,
  kSignLead,  // The chance of the likeliest lead that the answer is taken from.
  kAnswerSignCount
};
using AnswerSigns = std::array<float, kAnswerSignCount>;

// `answer` is the first value that `form` gives. `leads` has each turn's chance as a lead.
AnswerSigns SignsOf(const Passage& passage, absl::Span<const float> leads, const ShortForm& form,
                    const Finding& answer);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_
