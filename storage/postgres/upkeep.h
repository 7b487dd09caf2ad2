#ifndef EARWITNESS_STORAGE_POSTGRES_UPKEEP_H_
#define EARWITNESS_STORAGE_POSTGRES_UPKEEP_H_

#include <cstdint>
#include <vector>

#include "storage/postgres/session.h"

// What the daemons of one store share in the background: the age clock, and the janitor's work.
namespace earwitness::postgres {

struct ClockRow {
  int64_t stamp = 0;
  int64_t downtime_us = 0;
  // How long ago it was saved, by the server's system clock.
  absl::Duration age;
};
// FAILED_PRECONDITION once a newer version has upgraded the schema.
absl::StatusOr<ClockRow> ReadClock(Session& session);
// Does nothing if a later stamp is saved, or another daemon is writing. Unless `durably`, its
// transaction waits for no disk and no standby.
absl::Status SaveClock(Session& session, const ClockRow& clock, bool durably);

// What makes a space due.
struct Due {
  int64_t stamp = 0;
  // A space that was last looked through before this is due for another look.
  int64_t looked_before = 0;
  // Records of another text model are due, if this is the one that was adopted last.
  int64_t text_model = 0;
};
absl::Status AdoptTextModel(Session& session, int64_t text_model);
// A bounded number of them.
absl::StatusOr<std::vector<uint64_t>> DueSpaces(Session& session, const Due& due);

// While it is held, no other janitor takes up the space.
struct Claim {
  // Null if another holds it, or the space is gone.
  Pool::Lease lock;
  bool look = false;
  bool embed = false;
};
absl::StatusOr<Claim> ClaimSpace(Session& session, uint64_t space, const Due& due);
absl::Status MarkLooked(Session& session, uint64_t space, int64_t stamp);

// The size of the tables and their indexes.
absl::StatusOr<int64_t> TableBytes(Session& session);

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_UPKEEP_H_
