// Two logistic models, which tests/eval/fit_told.py fits.
#ifndef EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_
#define EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_

#include <array>
#include <cstdint>

#include "server/recall/told/leads.h"

namespace earwitness {

// That the answer needs a turn.
float ChanceOfLead(const LeadFeatures& features);

// What tells whether the built-in reader's answer is right. Chances are given as log odds.
enum AnswerSign : uint8_t {
  kSignBias,
  kSignAnswered,  // That anything answers.
  kSignRoughly,
  kSignExactly,
  kSignCited,    // The mark of the least sure turn that the answer is taken from.
  kSignRival,    // That of the surest turn that it is not taken from.
  kSignLead,     // The chance of the best lead that it is taken from.
  kSignLeftOut,  // How many needed turns were likely left out of the passage.
  // 1 for that form of answer.
  kSignVerdict,
  kSignWorkedOut,
  kSignSeveral,
  kSignQuoted,
  kAnswerSignCount
};
using AnswerSigns = std::array<float, kAnswerSignCount>;

float ChanceOfAnswer(const AnswerSigns& signs);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_
