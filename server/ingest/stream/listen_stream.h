#ifndef EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_
#define EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_

#include <memory>

#include "server/ingest/ingest.h"

namespace earwitness {

// The body of `Ingest::Open`.
absl::StatusOr<std::unique_ptr<ListenStream>> OpenListenStream(IngestContext& context,
                                                               const v1::ListenStart& start,
                                                               Visibility visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_STREAM_LISTEN_STREAM_H_
