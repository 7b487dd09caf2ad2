#include "server/ingest/common/live_spaces.h"

#include <algorithm>

namespace earwitness {
namespace {

// Playback is remembered for the devices that upload late.
constexpr size_t kMostSpans = 256;
constexpr int64_t kMemoryUs = int64_t{3600} * 1000 * 1000;

bool IsOpen(const PlaybackSpan& span) { return span.end == absl::InfiniteFuture(); }

}  // namespace

void LiveSpaces::Claim(uint64_t stream_key, uint64_t connection) {
  const absl::MutexLock lock(mutex_);
  owners_[stream_key] = connection;
}

bool LiveSpaces::Owns(uint64_t stream_key, uint64_t connection) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto it = owners_.find(stream_key);
  return it != owners_.end() && it->second == connection;
}

void LiveSpaces::Release(uint64_t stream_key, uint64_t connection) {
  const absl::MutexLock lock(mutex_);
  const auto it = owners_.find(stream_key);
  if (it != owners_.end() && it->second == connection) owners_.erase(it);
}

void LiveSpaces::SetPlaying(uint64_t space, uint64_t connection, stored::Role role, bool playing,
                            absl::Time time, int64_t stamp) {
  const absl::MutexLock lock(mutex_);
  if (stamp - swept_stamp_ > kMemoryUs) {
    swept_stamp_ = stamp;
    absl::erase_if(playback_, [&](const auto& entry) {
      return stamp - entry.second.last_stamp > kMemoryUs &&
             std::ranges::none_of(entry.second.spans, IsOpen);
    });
  }
  History& history = playback_[space];
  history.last_stamp = stamp;
  std::deque<PlaybackSpan>& spans = history.spans;
  const auto open = std::ranges::find_if(spans, [&](const PlaybackSpan& span) {
    return IsOpen(span) && span.connection == connection && span.role == role;
  });
  if (open != spans.end()) {
    if (!playing) open->end = std::max(open->start, time);
  } else if (playing) {
    spans.push_back({.role = role, .start = time, .connection = connection});
    const auto oldest = std::ranges::find_if_not(spans, IsOpen);
    if (spans.size() > kMostSpans && oldest != spans.end()) spans.erase(oldest);
  }
}

std::vector<PlaybackSpan> LiveSpaces::Playback(uint64_t space, absl::Time start,
                                               absl::Time end) const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<PlaybackSpan> found;
  const auto it = playback_.find(space);
  if (it == playback_.end()) return found;
  for (const PlaybackSpan& span : it->second.spans) {
    if (span.start < end && span.end > start) found.push_back(span);
  }
  return found;
}

}  // namespace earwitness
