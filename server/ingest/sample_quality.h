// Says how good the clips that enrol a voice or teach a sound are.
#ifndef EARWITNESS_SERVER_INGEST_SAMPLE_QUALITY_H_
#define EARWITNESS_SERVER_INGEST_SAMPLE_QUALITY_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "earwitness/v1/audio.pb.h"

namespace earwitness {

// Measures the length, background and clipping of one call's clips.
class SampleMeter {
 public:
  // `chances` holds each frame's chance of speech, as a `SpeechBuffer` gives them.
  void AddSpeech(absl::Span<const float> samples, absl::Span<const float> chances);
  // The sound is taken to be the clip's louder frames.
  void AddSound(absl::Span<const float> samples);

  // The figures, with the problems of noise and clipping. Add any others with `AddProblem`.
  v1::SampleQuality Quality() const;

 private:
  int64_t usable_ = 0;
  int64_t clipped_ = 0;
  // Summed over the usable frames of the clips that show a background.
  double signal_ = 0;
  double background_ = 0;
};

// A problem is one or the other.
inline v1::SampleQuality::Grade GradeOf(bool poor) {
  return poor ? v1::SampleQuality::GRADE_POOR : v1::SampleQuality::GRADE_FAIR;
}

// Keeps the problems in order, the worst first, and lowers the sample's grade to the problem's.
void AddProblem(v1::SampleProblem::Kind kind, v1::SampleQuality::Grade grade,
                std::string_view advice, v1::SampleQuality& quality, std::string_view other = "");

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_SAMPLE_QUALITY_H_
