#include "server/ingest/hearing/segmenter.h"

#include <algorithm>

namespace earwitness {
namespace {

// A burst is speech once this many of its frames reach this chance. The faintest whispers measured
// pass; so does a quarter of household sounds, which later stages turn away.
constexpr int kClearFrames = 3;
constexpr float kClearChance = 0.3F;
// A burst survives a dip this long.
constexpr int64_t kDip = 4 * kFrame;
// How far before its clear frames a burst may begin.
constexpr int64_t kLongestOnset = Millis(600);

constexpr int64_t kPhrasePause = Millis(350);
constexpr int64_t kHaltingPause = Millis(650);
constexpr int64_t kFluentPhrase = Millis(2500);

}  // namespace

void Segmenter::Push(int64_t position, float chance, float level) {
  Advance(position);
  const int64_t end = position + kFrame;
  if (chance >= kFaintSpeech && end > floor_) {
    if (!burst_) burst_ = {.range = {std::max(position, floor_), end}};
    burst_->range.end = end;
    if (burst_->clear_frames < kClearFrames) {
      burst_->range.begin = std::max(burst_->range.begin, end - kLongestOnset);
      burst_->clear_frames += chance >= kClearChance ? 1 : 0;
    }
    if (burst_->clear_frames == kClearFrames) Extend(burst_->range);
  }

  // Smoothed, so that the closure of a stop consonant is not taken for a gap between words.
  level_ += 0.5F * (level * chance - level_);
  if (open_ && position - open_->speech.begin >= kLongSegment &&
      (open_->quietest == 0 || level_ < open_->quietest_level)) {
    open_->quietest = position;
    open_->quietest_level = level_;
  }
  Advance(end);
  if (open_ && open_->speech.size() >= kLongestSegment) {
    const Range rest = {open_->quietest, open_->speech.end};
    End(rest.begin, rest.begin);
    open_ = {.speech = rest, .phrase_begin = rest.begin};
  }
}

void Segmenter::Extend(Range burst) {
  if (!open_) {
    burst.begin = std::max(burst.begin, floor_);
    open_ = {.speech = burst, .phrase_begin = burst.begin};
  }
  const int64_t pause = burst.begin - open_->speech.end;
  if (pause >= kPhrasePause) open_->phrase_begin = burst.begin;
  open_->halted |= pause >= kHaltingPause;
  open_->speech.end = burst.end;
}

int64_t Segmenter::EndPause() const {
  if (open_->speech.size() >= kLongSegment) return kPhrasePause;
  const bool fluent = !open_->halted && open_->speech.end - open_->phrase_begin >= kFluentPhrase;
  return fluent ? options_.end_pause : options_.halting_end_pause;
}

void Segmenter::Advance(int64_t now) {
  now_ = std::max(now_, now);
  if (burst_ && now_ - burst_->range.end > kDip) burst_.reset();
  if (!open_ || pause() < EndPause()) return;
  const int64_t next = burst_ ? burst_->range.begin : now_;
  End(open_->speech.end, std::clamp(next, open_->speech.end, open_->speech.end + kPadding));
}

void Segmenter::End(int64_t speech_end, int64_t padded_end) {
  const int64_t begin = open_->speech.begin;
  ended_.push_back({.speech = {begin, speech_end},
                    .padded = {std::max(floor_, begin - kPadding), padded_end},
                    .detected = now_});
  floor_ = padded_end;
  open_.reset();
}

void Segmenter::Cut(int64_t position) {
  now_ = std::max(now_, position);
  if (open_) {
    // Speech that runs into the cut also holds the last, unscored part of a frame.
    const int64_t end = pause() < kFrame ? now_ : open_->speech.end;
    End(end, std::min(now_, end + kPadding));
  }
  burst_.reset();
  floor_ = now_;
}

int64_t Segmenter::settled() const {
  int64_t begin = now_;
  if (burst_) begin = burst_->range.begin;
  if (open_) begin = open_->speech.begin;
  return std::max(floor_, begin - kPadding);
}

}  // namespace earwitness
