#ifndef EARWITNESS_SERVER_INGEST_STREAM_STREAM_PRESENCE_H_
#define EARWITNESS_SERVER_INGEST_STREAM_STREAM_PRESENCE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "server/ingest/common/context.h"

namespace earwitness {

// Tells a space's other streams, on any daemon, that this connection is open and when its
// loudspeaker plays; and learns the same of theirs. Not thread-safe.
class StreamPresence {
 public:
  // `context` must outlive it. `space` is the space's id.
  StreamPresence(IngestContext& context, uint64_t space, uint64_t connection,
                 const std::string& device);

  // Starts or stops the playback of one role, at a capture time.
  void SetPlaying(stored::Role role, bool playing, absl::Time time);
  // Stops all playback. It does not wait for the database.
  void Close(absl::Time time);

  // Every stream's spans that overlap [start, end).
  std::vector<PlaybackSpan> Playback(absl::Time start, absl::Time end) const;

 private:
  void Share(bool at_once);

  IngestContext& context_;
  const uint64_t space_;
  const uint64_t connection_;
  bool has_played_ = false;
  stored::Presence shared_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_STREAM_STREAM_PRESENCE_H_
