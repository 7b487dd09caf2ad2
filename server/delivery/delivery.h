#ifndef EARWITNESS_SERVER_DELIVERY_DELIVERY_H_
#define EARWITNESS_SERVER_DELIVERY_DELIVERY_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "models/prosody/prosody.h"
#include "storage/index/ids.h"

namespace earwitness {

class SpaceView;

// How a speaker ordinarily sounds. A plain value.
class UsualVoice {
 public:
  // Of a speaker who is not known: labels then rest on what holds for people at large.
  UsualVoice();

  // From the voice's enrolment and a bounded number of its latest records, in well under a
  // millisecond. A voice that the space does not hold, 0 included, is not known.
  static UsualVoice Of(const SpaceView& view, VoiceId voice);
  // From measures of prosody::kVersion. Whispers and raised voices are left out, even where
  // they are most of the records.
  static UsualVoice Of(absl::Span<const absl::Span<const float>> enrolment,
                       absl::Span<const absl::Span<const float>> records);

  // The usual value of each measure.
  const std::array<float, prosody::kCount>& measures() const { return measures_; }
  // Whether the pitch and timbre, and the pace, are this speaker's own and not a typical person's.
  bool knows_tone() const { return knows_tone_; }
  bool knows_pace() const { return knows_pace_; }

 private:
  std::array<float, prosody::kCount> measures_;
  bool knows_tone_ = false;
  bool knows_pace_ = false;
};

struct HeardDelivery {
  // One of `DeliveryLabels()`.
  std::string_view label;
  // The chance that the label is right.
  float score = 0;
};
using HeardDeliveries = absl::InlinedVector<HeardDelivery, 4>;

// The score that a label needs, and the least at which a question may still ask after it.
inline constexpr float kDeliveryScore = 0.5F;
inline constexpr float kFaintDeliveryScore = 0.2F;

// The labels of an utterance that score over `least`, strongest first. Ordinary speech gets none,
// and so do measures of another `version` than prosody::kVersion.
HeardDeliveries LabelDelivery(uint32_t version, absl::Span<const float> measures,
                              const UsualVoice& usual, bool emotions = true,
                              float least = kDeliveryScore);

// Every label that can be heard: the styles, then the emotions.
absl::Span<const std::string_view> DeliveryLabels();
absl::Span<const std::string_view> EmotionLabels();

// What an everyday word says about how someone sounded.
struct DeliveryMeaning {
  enum Kind : uint8_t {
    kNone,        // The word is not about delivery.
    kLabels,      // Any one of `labels`: "upset" is angry, anxious, or sad if supplied.
    kOrdinary,    // No label at all: "calmly", "normal".
    kNotHearable  // Such as sarcasm. `labels` holds the name under which a client may supply it.
  };
  Kind kind = kNone;
  // The closest first. Voice events ("laughing") are sounds: see server/sounds.
  absl::InlinedVector<std::string_view, 4> labels;
};

// Looks up one lower-case word, in any of its forms, or a short phrase such as "raised voice".
DeliveryMeaning MeaningOfDeliveryWord(std::string_view word);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_DELIVERY_DELIVERY_H_
