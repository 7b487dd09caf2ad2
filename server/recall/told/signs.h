#ifndef EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_
#define EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_

#include <array>
#include <cstdint>

#include "absl/types/span.h"
#include "server/recall/outcome.h"
#include "server/recall/read/passage.h"
#include "server/recall/told/leads.h"

namespace earwitness {

// What tells whether the built-in reader's answer is right. Chances are given as log odds. The
// sources are the turns that the answer is taken from.
enum AnswerSign : uint8_t {
  kSignBias,
  // How sure the reader is.
  kSignAnswered,  // That anything answers.
  kSignRoughly,
  kSignCited,  // The mark of the least sure source.
  // How well the evidence fits.
  kSignLead,      // The chance of the best source, as a lead.
  kSignLeftOut,   // How many needed turns were likely left out of the passage.
  kSignMistyped,  // 1 if it asks for a day, a time or a number, and gets none.
  // 1 for that form of answer.
  kSignYes,
  kSignSeveral,
  kSignQuoted,
  kAnswerSignCount
};
using AnswerSigns = std::array<float, kAnswerSignCount>;

// `passage` is made of the first of `leads`, and `answer` is the first value that `form` gives.
AnswerSigns SignsOf(const Passage& passage, absl::Span<const Lead> leads, const ShortForm& form,
                    const Finding& answer);

// The lead of a turn that is among `leads`.
const Lead& LeadOf(absl::Span<const Lead> leads, const Excerpt& turn);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_SIGNS_H_
