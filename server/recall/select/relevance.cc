#include "server/recall/select/relevance.h"

#include <numeric>

namespace earwitness {

float Strength(const RelevanceFeatures& features) {
  // One for each feature, and then the bias.
  static constexpr std::array<float, kRelevanceFeatureCount + 1> kWeights = {
#include "models/weights/relevance_weights.inc"
  };
  return std::inner_product(features.begin(), features.end(), kWeights.begin(), kWeights.back());
}

}  // namespace earwitness
