#include "server/sounds/sound_listener.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "proto/support/status_macros.h"
#include "server/sounds/sound_behind.h"
#include "server/sounds/sound_buffer.h"
#include "server/sounds/sound_frames.h"

namespace earwitness {
namespace {

constexpr int64_t kSecond = 16000;
constexpr int64_t kWindow = SoundTagger::kWindowSamples;
// Audio this near to speech belongs to its utterance, and so is heard alone only this much later.
constexpr int64_t kLead = kSecond;
constexpr int64_t kTail = 3 * kSecond / 2;
// An event ends after this long with no hint of a sound.
constexpr int64_t kEventGap = 5 * kSecond / 2;
// With the lead and the wait for a last window, an event closes within 30 s.
constexpr int64_t kLongestEvent = 25 * kSecond;
// A sound alone has one view, where a sound behind speech has four.
constexpr float kAloneWeight = 1.6F;
// One window of it says less.
constexpr float kHintWeight = 1.3F;
// While nothing is heard and the level holds within this, one window in eight is tagged.
constexpr float kSteadyDb = 1.5F;
constexpr int kMostSkipped = 7;

}  // namespace

class SoundListener::Impl {
 public:
  Impl(const SoundTagger& tagger, const SoundSeparator& separator, float threshold)
      : tagger_(tagger), separator_(separator), labeler_(tagger, threshold) {}

  SoundBuffer& buffer() { return buffer_; }
  std::vector<SoundEvent> TakeEvents() { return std::exchange(closed_, {}); }

  int64_t settled() const {
    if (!closed_.empty()) return closed_.front().begin;
    return frames_.empty() ? heard_ : open_.begin;
  }

  // Hears, as sound alone, the whole windows that end by `limit`.
  absl::Status Scan(int64_t limit, const TaughtSounds& taught) {
    while (true) {
      heard_ = std::max(heard_, std::min(buffer_.NextHeld(heard_), limit));
      if (heard_ - open_.end >= kEventGap || heard_ - open_.begin >= kLongestEvent) Close(taught);
      if (heard_ + kWindow > limit) break;
      RETURN_IF_ERROR(HearWindow(heard_, taught));
      heard_ += kWindow;
    }
    // The next utterance may reach back into this one's tail.
    buffer_.Release(heard_ - kTail);
    return absl::OkStatus();
  }

  absl::Status Flush(const TaughtSounds& taught) {
    RETURN_IF_ERROR(Scan(buffer_.end(), taught));
    // What is left is heard with the audio before it. A scrap that follows an utterance is too
    // short to name, and was most likely heard with it.
    const int64_t begin = std::max(buffer_.end() - kWindow, claimed_);
    const bool scrap =
        begin + kWindow > buffer_.end() && begin <= speech_end_ + kTail && speech_end_ > 0;
    if (!scrap && buffer_.end() - heard_ >= kWindow / 4) RETURN_IF_ERROR(HearWindow(begin, taught));
    heard_ = claimed_ = std::max(heard_, buffer_.end());
    Close(taught);
    return absl::OkStatus();
  }

  absl::StatusOr<HeardSounds> HearUtterance(int64_t begin, int64_t end, const TaughtSounds& taught,
                                            absl::Span<const float> chances) {
    RETURN_IF_ERROR(Scan(std::min(begin - kLead, buffer_.end()), taught));
    Close(taught);
    // The utterance before may have taken the same pause as its tail.
    const int64_t first = std::max(std::min(heard_, begin - kLead), speech_end_);
    const int64_t from = std::min(buffer_.NextHeld(first), begin);
    const int64_t until = std::min(end + kTail, buffer_.end());
    if (until <= begin || end <= begin) return HeardSounds();
    const std::vector<float> samples = buffer_.Read(from, until);
    speech_end_ = std::min(end, until);
    heard_ = claimed_ = std::max(heard_, until);
    const SpeechScene scene = {samples, static_cast<size_t>(begin - from),
                               static_cast<size_t>(speech_end_ - from), chances};
    ASSIGN_OR_RETURN(const FramesBehindSpeech frames,
                     ListenBehindSpeech(tagger_, separator_, scene, !taught.sounds().empty()));
    return labeler_.Label(frames.Views(), taught, frames.trust);
  }

 private:
  bool Unchanged(const SoundLevels& levels) {
    return dull_ && std::abs(levels.mean_db - dull_->mean_db) < kSteadyDb &&
           levels.peak_db < dull_->peak_db + 2 * kSteadyDb && skipped_++ < kMostSkipped;
  }

  absl::Status HearWindow(int64_t begin, const TaughtSounds& taught) {
    const std::vector<float> window = buffer_.Read(begin, begin + kWindow);
    const SoundLevels levels(window);
    if (levels.peak_db < kQuietDb || (frames_.empty() && Unchanged(levels)))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(SoundFrame frame,
                     TagWindow(tagger_, window, GainForSound(levels), !taught.sounds().empty()));
    const bool hints = labeler_.Hints({{&frame, 1}, kHintWeight}, taught);
    dull_ = hints ? std::nullopt : std::optional(levels);
    skipped_ = 0;
    if (!hints && frames_.empty()) return absl::OkStatus();
    if (frames_.empty()) open_.begin = heard_;
    frames_.push_back(std::move(frame));
    if (!hints) return absl::OkStatus();
    open_.end = std::min(begin + kWindow, buffer_.end());
    hinted_frames_ = frames_.size();
    return absl::OkStatus();
  }

  void Close(const TaughtSounds& taught) {
    if (frames_.empty()) return;
    const SoundView view = {absl::MakeConstSpan(frames_).first(hinted_frames_), kAloneWeight};
    HeardSounds sounds = labeler_.Label({view}, taught);
    if (!sounds.labels.empty()) closed_.push_back({open_.begin, open_.end, std::move(sounds)});
    frames_.clear();
  }

  const SoundTagger& tagger_;
  const SoundSeparator& separator_;
  const SoundLabeler labeler_;
  SoundBuffer buffer_;
  // Everything before `heard_` has been heard, and everything before `claimed_` is closed to
  // events.
  int64_t heard_ = 0;
  int64_t claimed_ = 0;
  int64_t speech_end_ = 0;

  // The event that is open while there are `frames_`. Those after the last hint may yet be dropped.
  SoundEvent open_;
  std::vector<SoundFrame> frames_;
  size_t hinted_frames_ = 0;
  std::vector<SoundEvent> closed_;

  // The last window tagged, if it hinted at nothing, and how many have been skipped since.
  std::optional<SoundLevels> dull_;
  int skipped_ = 0;
};

SoundListener::SoundListener(const SoundTagger& tagger, const SoundSeparator& separator,
                             float threshold)
    : impl_(std::make_unique<Impl>(tagger, separator, threshold)) {}

SoundListener::~SoundListener() = default;

void SoundListener::Push(int64_t position, absl::Span<const float> samples) {
  impl_->buffer().Append(position, samples);
}

absl::StatusOr<HeardSounds> SoundListener::HearUtterance(int64_t begin, int64_t end,
                                                         const TaughtSounds& taught,
                                                         absl::Span<const float> speech_chances) {
  return impl_->HearUtterance(begin, end, taught, speech_chances);
}

absl::StatusOr<std::vector<SoundEvent>> SoundListener::HearUntil(int64_t position,
                                                                 const TaughtSounds& taught) {
  RETURN_IF_ERROR(impl_->Scan(std::min(position - kLead, impl_->buffer().end()), taught));
  return impl_->TakeEvents();
}

absl::StatusOr<std::vector<SoundEvent>> SoundListener::Flush(const TaughtSounds& taught) {
  RETURN_IF_ERROR(impl_->Flush(taught));
  return impl_->TakeEvents();
}

int64_t SoundListener::settled() const { return impl_->settled(); }

absl::StatusOr<stored::Embedding> EmbedSound(const SoundTagger& tagger,
                                             absl::Span<const float> clip) {
  const float gain_db = GainForSound(SoundLevels(clip));
  std::vector<SoundFrame> frames;
  for (const absl::Span<const float> window : SpreadWindows(clip, kWindow)) {
    ASSIGN_OR_RETURN(frames.emplace_back(), TagWindow(tagger, window, gain_db));
  }
  return PoolFrames(tagger, {{.frames = frames}}).embedding;
}

}  // namespace earwitness
