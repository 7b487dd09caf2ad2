#include "server/sounds/sound_behind.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "models/prosody/prosody.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

using Samples = absl::Span<const float>;

// Every scene is brought to this level of speech, so that gain changes nothing.
constexpr float kSpeechDb = -20;
// A window this far under the speech holds only the room, or what the separator left of the voice.
constexpr float kPauseFloorDb = -22;
constexpr float kSeparatedFloorDb = -23;
constexpr float kSeparatedGainDb = 6;
// The separator's own marks can pass for sounds.
constexpr float kSeparatedWeight = 0.5F;
constexpr size_t kMostPauseWindows = 3;
constexpr size_t kMostSpeechWindows = 5;
constexpr size_t kShortestPauses = 4000;

constexpr size_t kChanceSamples = 512;
constexpr float kSpeechChance = 0.3F;
// Frames before and after speech that may hold its onset and its echo.
constexpr ptrdiff_t kOnsetFrames = 2;
constexpr ptrdiff_t kEchoFrames = 3;

std::vector<float> JoinPauses(const SpeechScene& scene) {
  const auto frames = static_cast<ptrdiff_t>((scene.end - scene.begin) / kChanceSamples);
  const auto speaks = [&](ptrdiff_t frame) {
    if (frame < 0 || frame > frames) return false;
    return frame >= std::ssize(scene.chances) || scene.chances[frame] > kSpeechChance;
  };
  std::vector<float> pauses;
  ptrdiff_t frame = -static_cast<ptrdiff_t>(scene.begin / kChanceSamples);
  for (size_t at = scene.begin % kChanceSamples; at < scene.samples.size(); at += kChanceSamples) {
    bool near = false;
    for (ptrdiff_t i = frame - kEchoFrames; i <= frame + kOnsetFrames; ++i)
      near = near || speaks(i);
    const Samples block = scene.samples.subspan(at, kChanceSamples);
    if (!near) pauses.insert(pauses.end(), block.begin(), block.end());
    ++frame;
  }
  return pauses;
}

// The loudest `most` windows that reach `floor_db`.
std::vector<Samples> LoudWindows(Samples samples, size_t hop, float floor_db, size_t most) {
  std::vector<std::pair<float, Samples>> ranked;
  for (const Samples window : SpreadWindows(samples, hop)) {
    const SoundLevels levels(window);
    if (levels.mean_db >= floor_db && levels.peak_db >= kQuietDb) {
      ranked.emplace_back(levels.mean_db, window);
    }
  }
  std::ranges::sort(ranked, std::greater(), &std::pair<float, Samples>::first);
  std::vector<Samples> windows;
  for (size_t i = 0; i < std::min(most, ranked.size()); ++i) windows.push_back(ranked[i].second);
  return windows;
}

// The separator knows only voiced speech, and what it leaves of a whisper sounds like a cough.
bool IsWhispered(const SpeechScene& scene) {
  constexpr float kLeastVoicing = 0.12F;
  const Samples speech = scene.samples.subspan(scene.begin, scene.end - scene.begin);
  return prosody::Measure(speech, "", scene.chances)[prosody::kVoicing] < kLeastVoicing;
}

}  // namespace

std::vector<SoundView> FramesBehindSpeech::Views() const {
  return {{.frames = pauses},
          {.frames = separated, .weight = kSeparatedWeight},
          {.frames = whole, .holds_speech = true}};
}

absl::StatusOr<FramesBehindSpeech> ListenBehindSpeech(const SoundTagger& tagger,
                                                      const SoundSeparator& separator,
                                                      const SpeechScene& scene) {
  FramesBehindSpeech frames;
  const float speech_db =
      SoundLevels(scene.samples.subspan(scene.begin, scene.end - scene.begin)).active_db;
  const float gain_db = kSpeechDb - std::max(speech_db, kQuietDb);

  if (const std::vector<float> pauses = JoinPauses(scene); pauses.size() >= kShortestPauses) {
    for (const Samples window : LoudWindows(pauses, SoundTagger::kHopSamples,
                                            speech_db + kPauseFloorDb, kMostPauseWindows)) {
      ASSIGN_OR_RETURN(frames.pauses.emplace_back(), TagWindow(tagger, window, gain_db));
    }
  }
  ASSIGN_OR_RETURN(const std::vector<float> rest, separator.RemoveSpeech(scene.samples));
  const std::vector<Samples> windows = LoudWindows(
      rest, SoundTagger::kWindowSamples, speech_db + kSeparatedFloorDb, kMostSpeechWindows);
  if (windows.empty() || IsWhispered(scene)) return frames;
  for (const Samples window : windows) {
    ASSIGN_OR_RETURN(frames.separated.emplace_back(),
                     TagWindow(tagger, window, gain_db + kSeparatedGainDb));
    if (tagger.labels().empty()) continue;
    const Samples whole = scene.samples.subspan(window.data() - rest.data(), window.size());
    ASSIGN_OR_RETURN(frames.whole.emplace_back(), TagWindow(tagger, whole, gain_db));
  }
  return frames;
}

}  // namespace earwitness
