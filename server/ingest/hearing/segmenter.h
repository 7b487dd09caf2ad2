#ifndef EARWITNESS_SERVER_INGEST_HEARING_SEGMENTER_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SEGMENTER_H_

#include <cstdint>
#include <deque>
#include <optional>

#include "server/ingest/hearing/speech_buffer.h"

namespace earwitness {

// A frame with at least this chance of speech continues speech. Whispers score 0.15 to 0.6.
inline constexpr float kFaintSpeech = 0.15F;

// A stretch of speech, by one speaker or several.
struct Segment {
  Range speech;
  // `speech` with a little room on each side, short of its neighbours.
  Range padded;
  // How far the audio had come when its end was known.
  int64_t detected = 0;
};

// Cuts one stream into segments, by each frame's chance of speech. Its memory is constant, apart
// from the segments that wait to be taken. Not thread-safe.
class Segmenter {
 public:
  static constexpr int64_t kPadding = Millis(300);
  // Past this length a segment ends at the first short pause.
  static constexpr int64_t kLongSegment = Millis(15000);
  // Speech with no pause is cut at its quietest point, which bounds the models' memory.
  static constexpr int64_t kLongestSegment = Millis(25000);

  struct Options {
    // The pause that ends fluent speech.
    int64_t end_pause = Millis(800);
    // The pause that ends a few words, or speech that has halted before. Hesitant speakers pause
    // for up to 1.4 s between fragments.
    int64_t halting_end_pause = Millis(1500);
  };

  Segmenter(Options options, int64_t start) : options_(options), floor_(start), now_(start) {}

  // Takes the frame at `position`, which never goes back; a gap is silence. `level` is the frame's
  // amplitude.
  void Push(int64_t position, float chance, float level);
  // Ends the segment in progress. The audio has come to `position`.
  void Cut(int64_t position);

  // The segments that have ended, oldest first, for the caller to take.
  std::deque<Segment>& ended() { return ended_; }
  const std::deque<Segment>& ended() const { return ended_; }

  // No segment that has yet to end begins before this, with its padding.
  int64_t settled() const;
  // How long the segment in progress has been silent; 0 if there is none.
  int64_t pause() const { return open_ ? now_ - open_->speech.end : 0; }

 private:
  // Frames of speech with no real pause among them. It counts once enough of them are clear.
  struct Burst {
    Range range;
    int clear_frames = 0;
  };
  struct Open {
    Range speech;
    // Where the speech since the last pause began.
    int64_t phrase_begin = 0;
    bool halted = false;
    int64_t quietest = 0;
    float quietest_level = 0;
  };

  void Advance(int64_t now);
  void Extend(Range burst);
  int64_t EndPause() const;
  void End(int64_t speech_end, int64_t padded_end);

  const Options options_;
  // Where the last segment ended, with its padding.
  int64_t floor_;
  int64_t now_;
  float level_ = 0;
  std::optional<Burst> burst_;
  std::optional<Open> open_;
  std::deque<Segment> ended_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SEGMENTER_H_
