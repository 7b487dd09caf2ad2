#include "server/ingest/hearing/speaker_cuts.h"

#include <algorithm>

#include "proto/support/status_macros.h"
#include "server/ingest/hearing/speech_buffer.h"

namespace earwitness {
namespace {

constexpr float kSpeaking = 0.5F;
// Less speech than this is an interjection or a slip of the model, and too little for a voiceprint.
constexpr int64_t kShortestTurn = Millis(500);
constexpr int64_t kLongestWindow = Millis(12000);
constexpr int64_t kWindowOverlap = Millis(2000);

struct Turn {
  int voice = 0;
  Range range;
  int64_t speech = 0;
};

int64_t CenterOf(size_t frame) {
  return SpeakerChange::kFirstFrameCenter + static_cast<int64_t>(frame) * SpeakerChange::kFrameStep;
}

void Append(const Turn& turn, std::vector<Turn>& turns) {
  if (turns.empty() || turns.back().voice != turn.voice) {
    turns.push_back(turn);
  } else {
    turns.back().range.end = turn.range.end;
    turns.back().speech += turn.speech;
  }
}

}  // namespace

std::vector<int64_t> CutsInWindow(absl::Span<const SpeakerChange::Frame> frames) {
  std::vector<Turn> moments;
  for (size_t i = 0; i < frames.size(); ++i) {
    auto voice = static_cast<int>(std::ranges::max_element(frames[i]) - frames[i].begin());
    // Whoever has the floor keeps it while two speak.
    if (!moments.empty() && frames[i][moments.back().voice] >= kSpeaking) {
      voice = moments.back().voice;
    }
    if (frames[i][voice] < kSpeaking) continue;
    Append({voice, {CenterOf(i), CenterOf(i + 1)}, SpeakerChange::kFrameStep}, moments);
  }
  std::vector<Turn> turns;
  for (const Turn& moment : moments) {
    if (moment.speech >= kShortestTurn) Append(moment, turns);
  }
  std::vector<int64_t> cuts;
  for (size_t i = 1; i < turns.size(); ++i) {
    cuts.push_back((turns[i - 1].range.end + turns[i].range.begin) / 2);
  }
  return cuts;
}

absl::StatusOr<SpeakerCuts> FindSpeakerCuts(const SpeakerChange& model,
                                            absl::Span<const float> samples) {
  constexpr int64_t kStride = kLongestWindow - kWindowOverlap;
  const int64_t size = std::ssize(samples);
  const int64_t windows = std::max<int64_t>(1, (size - kWindowOverlap + kStride - 1) / kStride);
  const int64_t stride = std::max<int64_t>(0, size - kWindowOverlap) / windows;
  SpeakerCuts result;
  for (int64_t i = 0; i < windows; ++i) {
    const int64_t begin = i * stride;
    const int64_t length = i + 1 == windows ? size - begin : stride + kWindowOverlap;
    ASSIGN_OR_RETURN(const auto frames, model.Detect(samples.subspan(begin, length)));
    for (const int64_t cut : CutsInWindow(frames)) {
      // Two windows may both see a change in their overlap.
      if (result.cuts.empty() || begin + cut >= result.cuts.back() + kShortestTurn) {
        result.cuts.push_back(begin + cut);
      }
    }
    for (size_t frame = 0; frame < frames.size(); ++frame) {
      const bool counted = i > 0 && CenterOf(frame) < kWindowOverlap;
      if (!counted && std::ranges::max(frames[frame]) >= kSpeaking) {
        result.speech += SpeakerChange::kFrameStep;
      }
    }
  }
  return result;
}

}  // namespace earwitness
