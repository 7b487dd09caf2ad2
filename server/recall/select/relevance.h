#ifndef EARWITNESS_SERVER_RECALL_SELECT_RELEVANCE_H_
#define EARWITNESS_SERVER_RECALL_SELECT_RELEVANCE_H_

#include <array>
#include <cmath>
#include <cstdint>

namespace earwitness {

inline float Chance(float log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// What tells whether a turn is about a topic. None moves with the number of records. Shares of the
// topic's words are weighted by what each word adds to the topic's embedding.
enum RelevanceFeature : uint8_t {
  kCosine,        // Between the topic and the turn.
  kOwnWords,      // The share that the turn holds.
  kContextWords,  // The further share that its exchange holds.
  kAllWords,      // 1 if the two hold every word.
  kOneWord,       // 1 if they do, but the topic has only one.
  kUnseenWords,   // The share that none of the best matches holds.
  kKinship,       // How like a good match from another session the turn is.
  kBestMatch,    // How good the best match is. A weak match is likelier meant if there is no other.
  kSameSpeaker,  // The same, if that match is another turn of this speaker.
  kRelevanceFeatureCount
};
using RelevanceFeatures = std::array<float, kRelevanceFeatureCount>;

// The log odds that the turn is about the topic, by a logistic model that
// tests/eval/fit_relevance.py fits.
float Strength(const RelevanceFeatures& features);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_RELEVANCE_H_
