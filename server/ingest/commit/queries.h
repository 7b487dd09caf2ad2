// Serves `detect_queries`.
#ifndef EARWITNESS_SERVER_INGEST_COMMIT_QUERIES_H_
#define EARWITNESS_SERVER_INGEST_COMMIT_QUERIES_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/v1/listen.pb.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"

namespace earwitness {

// Sets the `kind` of each draft of a person's words, and marks the questions to the memory as
// queries. It runs a model, so call it before the write.
absl::Status DetectQueries(const IngestContext& context, absl::Span<Draft> drafts);

// What to report of a stored record. `judged` is its draft's `kind`, which is unspecified if an
// earlier call stored it.
absl::StatusOr<v1::TurnKind> KindToReport(const IngestContext& context, const v1::Record& record,
                                          v1::TurnKind judged);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMIT_QUERIES_H_
