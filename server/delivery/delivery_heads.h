#ifndef EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_
#define EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_

#include <array>

#include "models/prosody/prosody.h"

// What models/training/delivery/train.py fits.
namespace earwitness::delivery_heads {

using Measures = std::array<float, prosody::kCount>;

// Angry, happy, sad and anxious, in that order.
inline constexpr int kEmotions = 4;
using Logits = std::array<float, kEmotions>;

// A multinomial logistic model: each emotion's log odds against ordinary speech, from how far each
// measure lies from the usual voice.
struct Head {
  Logits bias;
  std::array<Logits, prosody::kCount> weights;
  // For the size of each distance, whichever way it goes.
  std::array<Logits, prosody::kCount> size_weights;
  // A measure counts up to this distance, so that one wild measure cannot decide.
  Measures limits;
};

#include "models/weights/delivery_heads.inc"

}  // namespace earwitness::delivery_heads

#endif  // EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_
