#include "server/ingest/sound_listener.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "server/ingest/sound_tape.h"
#include "storage/embedding.h"

namespace earwitness {
namespace {

constexpr int64_t kSecond = 16000;
constexpr int64_t kWindow = SoundTagger::kWindowSamples;
// Audio this near to speech belongs to its utterance.
constexpr int64_t kMargin = kSecond;
// An event ends after this long with no hint of a sound.
constexpr int64_t kEventGap = 3 * kSecond / 2;
// With the margin and one more window, an event closes within 30 s.
constexpr int64_t kLongestEvent = 26 * kSecond;
constexpr float kQuietDb = -58;

float PeakDb(absl::Span<const float> samples) {
  constexpr size_t kBlock = 512;
  float peak = 1e-12F;
  for (size_t at = 0; at < samples.size(); at += kBlock) {
    const auto block = samples.subspan(at, kBlock);
    peak = std::max(peak, std::transform_reduce(block.begin(), block.end(), block.begin(), 0.0F));
  }
  return 10 * std::log10(peak / kBlock);
}

}  // namespace

class SoundListener::State {
 public:
  State(const SoundTagger& tagger, float threshold) : tagger(tagger), labeler(tagger, threshold) {}

  absl::Status Scan(int64_t limit, const TaughtSounds& taught) {
    for (heard = tape.NextHeld(heard); heard + kWindow <= limit; heard = tape.NextHeld(heard)) {
      if (heard - event.end >= kEventGap || heard - event.begin >= kLongestEvent) Close(taught);
      const std::vector<float> window = tape.Read(heard, heard + kWindow);
      heard += kWindow;
      if (PeakDb(window) < kQuietDb) continue;
      ASSIGN_OR_RETURN(std::vector<SoundTagger::Frame> tagged, tagger.Tag(window));
      if (!labeler.Hints(tagged[0], taught)) continue;
      if (frames.empty()) event.begin = heard - kWindow;
      event.end = std::min(heard, tape.end());
      frames.push_back(std::move(tagged[0]));
    }
    if (heard - event.end >= kEventGap) Close(taught);
    tape.Release(heard - 2 * kMargin);
    return absl::OkStatus();
  }

  void Close(const TaughtSounds& taught) {
    event.sounds = labeler.Label(std::exchange(frames, {}), taught);
    if (!event.sounds.labels.empty()) closed.push_back(event);
  }

  const SoundTagger& tagger;
  const SoundLabeler labeler;
  SoundTape tape;
  int64_t heard = 0;
  SoundEvent event;
  std::vector<SoundTagger::Frame> frames;
  std::vector<SoundEvent> closed;
};

SoundListener::SoundListener(const SoundTagger& tagger, float threshold)
    : state_(std::make_unique<State>(tagger, threshold)) {}
SoundListener::~SoundListener() = default;

void SoundListener::Push(int64_t position, absl::Span<const float> samples) {
  state_->tape.Append(position, samples);
}

absl::StatusOr<HeardSounds> SoundListener::HearUtterance(
    int64_t begin, int64_t end, const TaughtSounds& taught,
    absl::Span<const float> /*speech_chances*/) {
  State& s = *state_;
  RETURN_IF_ERROR(s.Scan(begin - kMargin, taught));
  s.Close(taught);
  const int64_t until = std::min(s.tape.end(), end + 3 * kMargin / 2);
  std::vector<float> around = s.tape.Read(std::min(s.heard, begin), begin);
  const std::vector<float> after = s.tape.Read(end, until);
  around.insert(around.end(), after.begin(), after.end());
  s.heard = std::max(s.heard, until);
  if (PeakDb(around) < std::max(kQuietDb, PeakDb(s.tape.Read(begin, end)) - 25))
    return HeardSounds();
  ASSIGN_OR_RETURN(const std::vector<SoundTagger::Frame> frames, s.tagger.Tag(around));
  return s.labeler.Label(frames, taught);
}

absl::StatusOr<std::vector<SoundEvent>> SoundListener::HearUntil(int64_t position,
                                                                 const TaughtSounds& taught) {
  RETURN_IF_ERROR(state_->Scan(std::min(position - kMargin, state_->tape.end()), taught));
  return std::exchange(state_->closed, {});
}

absl::StatusOr<std::vector<SoundEvent>> SoundListener::Flush(const TaughtSounds& taught) {
  RETURN_IF_ERROR(state_->Scan(state_->tape.end() + kWindow / 2, taught));
  state_->heard = state_->tape.end();
  state_->Close(taught);
  return std::exchange(state_->closed, {});
}

int64_t SoundListener::settled() const {
  if (!state_->closed.empty()) return state_->closed.front().begin;
  return state_->frames.empty() ? state_->heard : state_->event.begin;
}

absl::StatusOr<stored::Embedding> EmbedSound(const SoundTagger& tagger,
                                             absl::Span<const float> clip) {
  ASSIGN_OR_RETURN(const std::vector<SoundTagger::Frame> frames, tagger.Tag(clip));
  return Quantize(tagger.model_id(), MeanEmbedding(frames));
}

}  // namespace earwitness
