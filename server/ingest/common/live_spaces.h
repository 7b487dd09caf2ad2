#ifndef EARWITNESS_SERVER_INGEST_COMMON_LIVE_SPACES_H_
#define EARWITNESS_SERVER_INGEST_COMMON_LIVE_SPACES_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"

namespace earwitness {

// A span of capture time in which a loudspeaker played.
struct PlaybackSpan {
  stored::Role role = stored::ROLE_UNSPECIFIED;
  absl::Time start;
  absl::Time end = absl::InfiniteFuture();
  // The connection that declared it.
  uint64_t connection = 0;
};

// What the open streams of a space share, in memory only: which connection owns each stream id, and
// when loudspeakers played. Thread-safe.
class LiveSpaces {
 public:
  // Makes `connection` the stream's owner, in place of any other.
  void Claim(uint64_t stream_key, uint64_t connection);
  bool Owns(uint64_t stream_key, uint64_t connection) const;
  // Does nothing unless `connection` is still the owner.
  void Release(uint64_t stream_key, uint64_t connection);

  // Starts or stops the connection's playback of one role, at a capture time. `space` is the
  // space's id, and `stamp` the store's age clock.
  void SetPlaying(uint64_t space, uint64_t connection, stored::Role role, bool playing,
                  absl::Time time, int64_t stamp);
  // The spans that overlap [start, end).
  std::vector<PlaybackSpan> Playback(uint64_t space, absl::Time start, absl::Time end) const;

 private:
  struct History {
    std::deque<PlaybackSpan> spans;
    int64_t last_stamp = 0;
  };

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, uint64_t> owners_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, History> playback_ ABSL_GUARDED_BY(mutex_);
  int64_t swept_stamp_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMON_LIVE_SPACES_H_
