#include "server/ingest/hearing/speech_buffer.h"

#include <algorithm>

namespace earwitness {

int64_t Range::Overlap(Range other) const {
  return std::max<int64_t>(0, std::min(end, other.end) - std::max(begin, other.begin));
}

void SpeechBuffer::Append(int64_t position, absl::Span<const float> samples) {
  if (runs_.empty() || position != held().end) runs_.push_back({.begin = position});
  runs_.back().samples.insert(runs_.back().samples.end(), samples.begin(), samples.end());
}

void SpeechBuffer::AppendChances(absl::Span<const float> chances) {
  runs_.back().chances.insert(runs_.back().chances.end(), chances.begin(), chances.end());
}

void SpeechBuffer::DropBefore(int64_t position) {
  while (runs_.size() > 1 && runs_[0].begin + std::ssize(runs_[0].samples) <= position) {
    runs_.pop_front();
  }
  if (runs_.empty()) return;
  Run& run = runs_.front();
  const int64_t frames = std::min((position - run.begin) / kFrame, std::ssize(run.chances));
  // Copying only once a third is stale keeps the cost flat, and gives the memory back.
  if (frames * kFrame * 3 < std::ssize(run.samples)) return;
  run.samples = {run.samples.begin() + frames * kFrame, run.samples.end()};
  run.chances = {run.chances.begin() + frames, run.chances.end()};
  run.begin += frames * kFrame;
}

std::vector<float> SpeechBuffer::Samples(Range range) const {
  std::vector<float> out(std::max<int64_t>(range.size(), 0));
  for (const Run& run : runs_) {
    const int64_t count = range.Overlap({run.begin, run.begin + std::ssize(run.samples)});
    if (count == 0) continue;
    const int64_t from = std::max(range.begin, run.begin);
    std::copy_n(run.samples.begin() + (from - run.begin), count,
                out.begin() + (from - range.begin));
  }
  return out;
}

std::vector<float> SpeechBuffer::Chances(Range range) const {
  std::vector<float> out((std::max<int64_t>(range.size(), 0) + kFrame - 1) / kFrame);
  for (const Run& run : runs_) {
    const Range scored = {run.begin, run.begin + std::ssize(run.chances) * kFrame};
    if (range.Overlap(scored) == 0) continue;
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      const int64_t middle = range.begin + i * kFrame + kFrame / 2;
      if (middle >= scored.begin && middle < scored.end) {
        out[i] = run.chances[(middle - run.begin) / kFrame];
      }
    }
  }
  return out;
}

Range SpeechBuffer::held() const {
  if (runs_.empty()) return {};
  return {runs_.front().begin, runs_.back().begin + std::ssize(runs_.back().samples)};
}

}  // namespace earwitness
