#ifndef EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_
#define EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_

#include <memory>

#include "server/ingest/ingest.h"

namespace earwitness {

// The body of `Ingest::AddTurns`.
std::unique_ptr<TurnImport> NewTurnImport(IngestContext& context, v1::AddTurnsRequest request,
                                          Visibility visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_TURN_IMPORT_H_
