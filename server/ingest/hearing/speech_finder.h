#ifndef EARWITNESS_SERVER_INGEST_HEARING_SPEECH_FINDER_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SPEECH_FINDER_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "models/speech/voice_detector.h"
#include "server/ingest/hearing/segmenter.h"
#include "server/ingest/hearing/speech_buffer.h"

namespace earwitness {

// Runs the voice detector over one stream, keeping its audio in a buffer and its speech in a
// segmenter. Not thread-safe.
class SpeechFinder {
 public:
  // `detector` must outlive the finder.
  SpeechFinder(const VoiceDetector& detector, Segmenter::Options options, int64_t start);

  // `position` never goes back, and a gap of any length costs nothing. A few frames may be left to
  // be scored with later ones.
  absl::Status Push(int64_t position, absl::Span<const float> samples);
  // Scores every whole frame.
  absl::Status CatchUp();
  // Catches up, and ends the segment in progress.
  absl::Status Cut();

  int64_t end() const { return end_; }
  SpeechBuffer& buffer() { return buffer_; }
  Segmenter& segmenter() { return segmenter_; }
  const Segmenter& segmenter() const { return segmenter_; }

 private:
  const VoiceDetector& detector_;
  VoiceDetector::State state_;
  SpeechBuffer buffer_;
  Segmenter segmenter_;
  int64_t scored_;
  int64_t end_;
  // The level of the loudest recent frame.
  float peak_ = 0;
};

// The part of `range` from its first speech to its last; empty if it has none.
Range TrimToSpeech(const SpeechBuffer& buffer, Range range);

// The samples of `range`, with every pause cut down to at most `longest_pause`.
std::vector<float> WithoutPauses(const SpeechBuffer& buffer, Range range, int64_t longest_pause);

// How much of `range` has at least this chance of being speech.
int64_t SpeechIn(const SpeechBuffer& buffer, Range range, float least_chance = kFaintSpeech);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SPEECH_FINDER_H_
