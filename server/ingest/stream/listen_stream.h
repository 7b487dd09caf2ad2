#ifndef EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_
#define EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/listen.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

struct IngestContext;

// One connection of a `Listen` stream, used by one thread at a time. Destroying it before it has
// ended is a dropped connection: the audio in flight stays past the durable offset.
class ListenStream {
 public:
  virtual ~ListenStream() = default;

  // Queues a message that follows `start`, and does no work. The queue has no bound of its own, so
  // accept the next message only once `Step` has returned false.
  virtual absl::Status Accept(const v1::ListenRequest& request) = 0;

  // Hears about a second of audio or one utterance, appends the replies, and returns whether more
  // work is queued. The first and the last reply of a stream are `progress`. An error ends the
  // stream, but the replies appended with it still hold and should be sent. A stream that a newer
  // connection has replaced is ABORTED.
  virtual absl::StatusOr<bool> Step(std::vector<v1::ListenResponse>& replies) = 0;

  // The client has sent nothing for about a second, as one may that sends no silence. If the audio
  // stopped in a pause, the next `Step` ends the utterance. The stream stays open.
  virtual void Stall() = 0;

  // The client has sent its last message. The stream has ended once `Step` returns false; audio
  // that was cut short is an error.
  virtual void Finish() = 0;
  // As `Finish`, for a stream that the daemon ends: audio may stop anywhere.
  virtual void Drain() = 0;
};

// The body of `Ingest::Open`.
absl::StatusOr<std::unique_ptr<ListenStream>> OpenListenStream(IngestContext& context,
                                                               const v1::ListenStart& start,
                                                               Visibility visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_
