#ifndef EARWITNESS_STORAGE_HEAD_H_
#define EARWITNESS_STORAGE_HEAD_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/db/database.h"

// A space's `Head` is stored in three parts: its identity, which is written once, its settings, and
// the totals that every change writes. Format 1 held all three where the totals are.
namespace earwitness {

void PutIdentity(const stored::Head& head, Batch& batch);
void PutSettings(const stored::Head& head, Batch& batch);
void PutTotals(stored::Head head, Batch& batch);

struct StoredHead {
  stored::Head head;
  // It is still in one piece, as format 1 left it.
  bool unsplit = false;
};

// Joins whichever parts there are. A space with no identity has no name.
absl::StatusOr<StoredHead> ReadHead(const Database& database, uint64_t space);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_HEAD_H_
