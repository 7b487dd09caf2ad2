#ifndef EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_
#define EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_

#include <memory>

#include "absl/status/statusor.h"
#include "earwitness/v1/listen.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

struct IngestContext;

// One `AddTurns` call, used by one thread at a time. Destroying it early keeps the turns that were
// committed.
class TurnImport {
 public:
  virtual ~TurnImport() = default;

  // Checks or hears a bounded piece of the request, and returns whether more remains. No turn is
  // stored until all have been checked.
  virtual absl::StatusOr<bool> Step() = 0;
  // Call once, after `Step` has returned false.
  virtual v1::AddTurnsResponse TakeResponse() = 0;
};

// The body of `Ingest::AddTurns`.
std::unique_ptr<TurnImport> NewTurnImport(IngestContext& context, v1::AddTurnsRequest request,
                                          Visibility visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_
