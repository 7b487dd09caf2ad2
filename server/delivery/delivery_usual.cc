#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "models/prosody/prosody.h"
#include "models/prosody/prosody_frames.h"
#include "server/delivery/delivery.h"
#include "server/delivery/delivery_heads.h"
#include "storage/space_view.h"

namespace earwitness {
namespace {

using enum prosody::Position;
using Measures = absl::Span<const float>;
using Utterances = std::vector<Measures>;

constexpr size_t kLatestRecords = 200;
// With fewer, and no enrolment, an unusual utterance would be its own measure.
constexpr size_t kFewestRecords = 3;
// Twice what one reader varies between utterances (LibriSpeech train-clean), or a little more.
constexpr float kNearOctaves = 0.24F;
constexpr float kNearTiltDb = 4;
// Feeling raises the pitch far more often than it lowers it, so the usual pitch is sought low down.
constexpr float kCalmShare = 0.25F;
// An enrolment is known to be ordinary, so it counts as this many records.
constexpr size_t kEnrolmentWeight = 16;
// An enrolment that fewer than an eighth of 24 or more records resemble was made with another
// microphone, or in a child's younger voice.
constexpr size_t kOutvotingRecords = 24;
constexpr size_t kOutvotingRatio = 8;
// People read an enrolment at another pace than they talk, so records soon replace it.
constexpr size_t kPaceRecords = 8;

template <typename Test>
Utterances Select(absl::Span<const Measures> all, Test test) {
  Utterances chosen;
  for (const Measures m : all) {
    if (m.size() == kCount && test(m)) chosen.push_back(m);
  }
  return chosen;
}

float Quantile(const Utterances& utterances, size_t position, float share) {
  std::vector<float> values;
  values.reserve(utterances.size());
  for (const Measures m : utterances) values.push_back(m[position]);
  return prosody::Quantile(std::move(values), share);
}

float Median(const Utterances& utterances, size_t position) {
  // Just under and just over the middle: two values give their mean.
  constexpr float kNudge = 1e-4F;
  return (Quantile(utterances, position, 0.5F - kNudge) +
          Quantile(utterances, position, 0.5F + kNudge)) /
         2;
}

bool ShowsTone(Measures m) {
  return m[kSpeechSeconds] >= 0.6F && m[kVoicing] >= 0.25F && m[kClarityDb] >= 10;
}

bool ShowsPace(Measures m) { return m[kPaceKnown] > 0 && m[kSyllables] >= 5; }

Utterances Near(const Utterances& all, float octaves, float tilt_db) {
  return Select(all, [&](Measures m) {
    return std::abs(m[kPitchOctaves] - octaves) <= kNearOctaves &&
           std::abs(m[kSpectralTiltDb] - tilt_db) <= kNearTiltDb;
  });
}

Utterances Near(const Utterances& all, const Utterances& anchor) {
  return Near(all, Median(anchor, kPitchOctaves), Median(anchor, kSpectralTiltDb));
}

// The utterances that are in the speaker's ordinary tone; none if that cannot be told.
Utterances Ordinary(const Utterances& enrolment, const Utterances& records) {
  if (!enrolment.empty()) {
    Utterances near = Near(records, enrolment);
    if (records.size() < kOutvotingRecords || near.size() * kOutvotingRatio >= records.size()) {
      for (size_t weight = 0; weight < kEnrolmentWeight; weight += enrolment.size()) {
        near.insert(near.end(), enrolment.begin(), enrolment.end());
      }
      return near;
    }
  }
  if (records.size() < kFewestRecords) return {};
  const float low = Quantile(records, kPitchOctaves, kCalmShare);
  const Utterances calm =
      Select(records, [&](Measures m) { return std::abs(m[kPitchOctaves] - low) <= kNearOctaves; });
  // From there, drift to where the records are densest.
  Utterances near = calm;
  for (int step = 0; step < 3 && !near.empty(); ++step) near = Near(records, near);
  return near.size() < 2 ? Utterances() : near;
}

}  // namespace

UsualVoice::UsualVoice() : measures_(delivery_heads::kTypicalVoice) {}

UsualVoice UsualVoice::Of(const SpaceView& view, VoiceId voice) {
  const stored::Voice* known = view->FindVoice(voice);
  if (known == nullptr) return {};
  Utterances enrolment;
  for (const stored::Prosody& clip : known->usual_voice()) {
    if (clip.version() == prosody::kVersion) enrolment.emplace_back(clip.measures());
  }
  Utterances records;
  const absl::Span<const Row> rows = view->VoiceRows(voice);
  for (const Row row : rows.last(std::min(rows.size(), kLatestRecords))) {
    if (view.prosody_version(row) == prosody::kVersion) records.emplace_back(view.prosody(row));
  }
  return Of(enrolment, records);
}

UsualVoice UsualVoice::Of(absl::Span<const Measures> enrolment,
                          absl::Span<const Measures> records) {
  UsualVoice usual;
  const Utterances ordinary = Ordinary(Select(enrolment, ShowsTone), Select(records, ShowsTone));
  usual.knows_tone_ = !ordinary.empty();
  for (size_t i = 0; i < kCount && usual.knows_tone_; ++i) {
    if (i != kPace) usual.measures_[i] = Median(ordinary, i);
  }

  Utterances paced = Select(records, ShowsPace);
  const Utterances read = paced.size() < kPaceRecords ? Select(enrolment, ShowsPace) : Utterances();
  paced.insert(paced.end(), read.begin(), read.end());
  usual.knows_pace_ = !read.empty() || paced.size() >= kFewestRecords;
  if (usual.knows_pace_) usual.measures_[kPace] = Median(paced, kPace);
  return usual;
}

}  // namespace earwitness
