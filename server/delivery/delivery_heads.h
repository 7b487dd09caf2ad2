#ifndef EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_
#define EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_

#include <array>

#include "models/prosody/prosody.h"

// What models/training/delivery/train.py fits.
namespace earwitness::delivery_heads {

using Measures = std::array<float, prosody::kCount>;

// Manners of speaking other than the ordinary. Angry and anxious come first. The others are what
// might be taken for those: happy, disgusted, bored, sad, surprised, and someone else's voice.
inline constexpr int kEmotions = 2;
using Logits = std::array<float, 8>;
using Weights = std::array<Logits, prosody::kCount>;

// A multinomial logistic model, `kBias` and `kWeights`, gives each manner's log odds against
// ordinary speech, from how far each measure lies from the usual voice. A measure counts up to its
// distance in `kLimits`, so that one wild measure cannot decide.
#include "models/weights/delivery_heads.inc"

}  // namespace earwitness::delivery_heads

#endif  // EARWITNESS_SERVER_DELIVERY_DELIVERY_HEADS_H_
