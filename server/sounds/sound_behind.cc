#include "server/sounds/sound_behind.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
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
constexpr float kEventWeight = 0.7F;
constexpr size_t kMostJoinedWindows = 2;
constexpr size_t kJoinedHop = 11000;
constexpr size_t kMostSeparatedWindows = 3;
constexpr size_t kMostWholeWindows = 2;
constexpr size_t kShortestPauses = 4000;
constexpr size_t kShortestEvents = 2560;
constexpr float kEventFloorDb = -24;
constexpr float kEventDb = -22;
// A background is trusted in full from 12 dB under the speech, and less and less below that.
constexpr float kTrustedDb = -12;
constexpr float kUntrustedDb = -26;
constexpr float kLeastTrust = 0.3F;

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

// The blocks of `samples` in which `rest` keeps much of the power, near those where it is loud.
std::vector<float> JoinEvents(Samples samples, Samples rest, float floor_db) {
  constexpr float kLeastShare = 0.35F;
  constexpr float kRangeDb = 20;
  constexpr size_t kReach = 5;
  const size_t blocks = samples.size() / kChanceSamples;
  const auto level_db = [](Samples audio, size_t block) {
    return SoundLevels(audio.subspan(block * kChanceSamples, kChanceSamples)).mean_db;
  };
  std::vector<float> levels(blocks);
  std::vector<float> shares(blocks + 2);
  for (size_t i = 0; i < blocks; ++i) {
    levels[i] = level_db(rest, i);
    shares[i + 1] = std::pow(10.0F, (levels[i] - level_db(samples, i)) / 10);
  }
  constexpr float kLeftOut = -std::numeric_limits<float>::infinity();
  for (size_t i = 0; i < blocks; ++i) {
    if (shares[i] + shares[i + 1] + shares[i + 2] <= 3 * kLeastShare) levels[i] = kLeftOut;
    floor_db = std::max(floor_db, levels[i] - kRangeDb);
  }
  std::vector<float> events;
  for (size_t i = 0; i < blocks; ++i) {
    const size_t first = i - std::min(i, kReach);
    const Samples near = Samples(levels).subspan(first, i - first + kReach + 1);
    if (levels[i] == kLeftOut || std::ranges::max(near) <= floor_db) continue;
    for (size_t at = i * kChanceSamples; at < (i + 1) * kChanceSamples; ++at) {
      events.push_back((samples[at] + rest[at]) / 2);
    }
  }
  return events;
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
// So does what the voice detector misses of one.
bool IsWhispered(const SpeechScene& scene) {
  constexpr float kLeastVoicing = 0.12F;
  const Samples speech = scene.samples.subspan(scene.begin, scene.end - scene.begin);
  return prosody::Measure(speech, "", scene.chances)[prosody::kVoicing] < kLeastVoicing;
}

}  // namespace

std::vector<SoundView> FramesBehindSpeech::Views() const {
  return {{.frames = pauses},
          {.frames = events, .weight = kEventWeight},
          {.frames = separated, .weight = kSeparatedWeight},
          {.frames = whole, .holds_speech = true}};
}

absl::StatusOr<FramesBehindSpeech> ListenBehindSpeech(const SoundTagger& tagger,
                                                      const SoundSeparator& separator,
                                                      const SpeechScene& scene, bool described) {
  const float speech_db =
      SoundLevels(scene.samples.subspan(scene.begin, scene.end - scene.begin)).active_db;
  const float gain_db = kSpeechDb - std::max(speech_db, kQuietDb);
  const auto loud_pauses = [&](Samples pauses) {
    return LoudWindows(pauses.size() < kShortestPauses ? Samples() : pauses, kJoinedHop,
                       speech_db + kPauseFloorDb, kMostJoinedWindows);
  };
  std::vector<float> pauses = JoinPauses(scene);
  ASSIGN_OR_RETURN(const std::vector<float> rest, separator.RemoveSpeech(scene.samples));
  std::vector<Samples> separated = LoudWindows(
      rest, SoundTagger::kWindowSamples, speech_db + kSeparatedFloorDb, kMostSeparatedWindows);
  FramesBehindSpeech frames;
  if (separated.empty() && loud_pauses(pauses).empty()) return frames;
  if (IsWhispered(scene)) {
    separated.clear();
    pauses = JoinPauses({scene.samples, scene.begin, scene.end, /*chances=*/{}});
  }

  float loudest_db = speech_db + kUntrustedDb;
  for (const Samples window : loud_pauses(pauses)) {
    ASSIGN_OR_RETURN(frames.pauses.emplace_back(), TagWindow(tagger, window, gain_db, described));
    loudest_db = std::max(loudest_db, frames.pauses.back().level_db);
  }
  for (const Samples window : separated) {
    ASSIGN_OR_RETURN(frames.separated.emplace_back(),
                     TagWindow(tagger, window, gain_db + kSeparatedGainDb, described));
    loudest_db = std::max(loudest_db, frames.separated.back().level_db);
    if (tagger.labels().empty() || frames.whole.size() == kMostWholeWindows) continue;
    const Samples whole = scene.samples.subspan(window.data() - rest.data(), window.size());
    ASSIGN_OR_RETURN(frames.whole.emplace_back(), TagWindow(tagger, whole, gain_db));
  }
  frames.trust = std::clamp((loudest_db - speech_db - kUntrustedDb) / (kTrustedDb - kUntrustedDb),
                            kLeastTrust, 1.0F);
  if (separated.empty()) return frames;

  const std::vector<float> events = JoinEvents(scene.samples, rest, speech_db + kEventFloorDb);
  if (events.size() < kShortestEvents) return frames;
  const float event_gain_db = kEventDb - SoundLevels(events).active_db;
  for (const Samples window :
       LoudWindows(events, kJoinedHop, speech_db + kEventFloorDb, kMostJoinedWindows)) {
    ASSIGN_OR_RETURN(frames.events.emplace_back(),
                     TagWindow(tagger, window, event_gain_db, described));
  }
  return frames;
}

}  // namespace earwitness
