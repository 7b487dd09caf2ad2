#ifndef EARWITNESS_SERVER_INGEST_HEARING_SPEECH_BUFFER_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SPEECH_BUFFER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/types/span.h"
#include "models/speech/voice_detector.h"
#include "server/audio/decoder.h"

namespace earwitness {

inline constexpr int64_t kFrame = VoiceDetector::kFrameSamples;

constexpr int64_t Millis(int64_t milliseconds) { return milliseconds * kTimelineRateHz / 1000; }

// [begin, end), in samples on a stream's timeline.
struct Range {
  int64_t size() const { return end - begin; }
  int64_t Overlap(Range other) const;

  int64_t begin = 0;
  int64_t end = 0;
};

// The recent audio of one stream, with the chance of speech in each frame. Gaps, and what has been
// dropped, read as silence and take no memory.
class SpeechBuffer {
 public:
  // `position` never goes back. A gap starts a new run of frames.
  void Append(int64_t position, absl::Span<const float> samples);
  // Scores the next frames of the last run.
  void AppendChances(absl::Span<const float> chances);
  void DropBefore(int64_t position);

  std::vector<float> Samples(Range range) const;
  // One for each frame's length from `range.begin`.
  std::vector<float> Chances(Range range) const;
  // From the first sample held to the last.
  Range held() const;

 private:
  struct Run {
    int64_t begin = 0;
    std::vector<float> samples;
    std::vector<float> chances;
  };

  std::deque<Run> runs_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SPEECH_BUFFER_H_
