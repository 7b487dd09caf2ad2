#include "server/recall/told/fitted.h"

#include <numeric>

#include "server/recall/select/relevance.h"

namespace earwitness {
namespace {

constexpr LeadFeatures kLeadWeights = {-8.06F, 2.64F,  3.73F, 3.80F,  1.57F, 0.47F,  -0.16F, -1.00F,
                                       -0.58F, 0.46F,  3.63F, 1.63F,  0.03F, 0.62F,  -1.37F, -2.31F,
                                       0.90F,  -0.22F, 0.18F, -0.28F, 0.55F, 0.81F,  0.27F,  -0.07F,
                                       0.34F,  0.01F,  0.99F, 0.56F,  0.82F, -1.30F, 0.27F};
constexpr AnswerSigns kSignWeights = {-0.84F, 0.25F, 0.44F, 0.09F, -0.59F, 0.06F, -1.02F, 0.08F};
// In log odds. With it, one yes-or-no question in twenty gets the opposite answer on the held-fit
// histories.
constexpr float kVerdictMargin = 0.8F;

}  // namespace

float ChanceOfLead(const LeadFeatures& features) {
  return Chance(std::inner_product(features.begin(), features.end(), kLeadWeights.begin(), 0.0F));
}

float ChanceOfAnswer(const AnswerSigns& signs, bool verdict) {
  return Chance(std::inner_product(signs.begin(), signs.end(), kSignWeights.begin(),
                                   verdict ? -kVerdictMargin : 0));
}

}  // namespace earwitness
