#include "server/speakers/delivery.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "models/prosody.h"
#include "models/prosody_frames.h"
#include "storage/space_index.h"

namespace earwitness {
namespace {

using namespace prosody;  // NOLINT

constexpr std::array<std::string_view, 9> kLabels = {
    "whispering", "shouting", "fast", "slow", "hesitant", "angry", "happy", "sad", "anxious"};

}  // namespace

UsualVoice::UsualVoice() : measures_{} {
  measures_[kPitchOctaves] = 7.6F;
  measures_[kSpectralTiltDb] = -7;
}

UsualVoice UsualVoice::Of(const SpaceIndex& index, VoiceId voice) {
  const stored::Voice* stored = index.FindVoice(voice);
  if (stored == nullptr) return {};
  std::vector<absl::Span<const float>> enrolment;
  for (const stored::Prosody& clip : stored->usual_voice()) {
    if (clip.version() == kVersion) enrolment.emplace_back(clip.measures());
  }
  std::vector<absl::Span<const float>> records;
  const absl::Span<const Row> rows = index.VoiceRows(voice);
  for (const Row row : rows.last(std::min<size_t>(rows.size(), 100))) {
    const Entry& entry = index.entry(row);
    if (entry.prosody_version == kVersion) records.emplace_back(entry.prosody);
  }
  return Of(enrolment, records);
}

UsualVoice UsualVoice::Of(absl::Span<const absl::Span<const float>> enrolment,
                          absl::Span<const absl::Span<const float>> records) {
  UsualVoice usual;
  for (size_t i = 0; i < kCount; ++i) {
    std::vector<float> values;
    for (const auto& list : {enrolment, records}) {
      for (const auto& m : list) {
        if (m.size() == kCount && m[kVoicing] > 0.2F) values.push_back(m[i]);
      }
    }
    if (values.size() < 3) return usual;
    usual.measures_[i] = Quantile(values, 0.5F);
  }
  usual.certainty_ = 1;
  return usual;
}

HeardDeliveries LabelDelivery(uint32_t version, absl::Span<const float> m,
                              const UsualVoice& usual) {
  HeardDeliveries heard;
  if (version != kVersion || m.size() != kCount || m[kSpeechSeconds] < 0.4F) return heard;
  const auto rise = [&](Position p) { return m[p] - usual.measures()[p]; };
  if (m[kVoicing] < 0.15F && m[kPeriodicity] < 0.38F) {
    heard.push_back({kLabels[0], 0.9F});
  } else if (rise(kPitchOctaves) > 0.38F && rise(kSpectralTiltDb) > 5.5F) {
    heard.push_back({kLabels[1], 0.9F});
  }
  if (m[kLongPauses] >= 2 && m[kPauseShare] > 0.3F) {
    heard.push_back({kLabels[4], 0.8F});
  } else if (m[kPaceKnown] > 0 && m[kSyllables] >= 6 && std::abs(rise(kPace)) > 0.29F) {
    heard.push_back({kLabels[rise(kPace) > 0 ? 2 : 3], 0.7F});
  }
  return heard;
}

absl::Span<const std::string_view> DeliveryLabels() { return kLabels; }

}  // namespace earwitness
