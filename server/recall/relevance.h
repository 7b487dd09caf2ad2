#ifndef EARWITNESS_SERVER_RECALL_RELEVANCE_H_
#define EARWITNESS_SERVER_RECALL_RELEVANCE_H_

#include <cmath>

namespace earwitness {

inline float Chance(float log_odds) { return 1 / (1 + std::exp(-log_odds)); }

struct RelevanceFeatures {
  float cosine = 0;
  float own_words = 0;
  float context_words = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_RELEVANCE_H_
