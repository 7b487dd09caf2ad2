#ifndef EARWITNESS_STORAGE_POSTGRES_SCHEMA_H_
#define EARWITNESS_STORAGE_POSTGRES_SCHEMA_H_

#include <cstdint>
#include <memory>

#include "storage/postgres/session.h"

namespace earwitness::postgres {

// A transaction in which the tables are of this version's schema. No other start gets past
// `PrepareSchema` until it ends, and nothing that it made stays unless it is committed.
struct Prepared {
  std::unique_ptr<Transaction> transaction;
  // It has just made the tables.
  bool is_new = false;
};

// Creates or upgrades the tables, and checks that the user may use them. Unless `create`, a
// database with none is NOT_FOUND.
absl::StatusOr<Prepared> PrepareSchema(Session& session, bool create);

// FAILED_PRECONDITION for the number of a schema that is newer than this version's.
absl::Status CheckSchema(int64_t schema);

// Lets the open transaction stand idle for much longer than one that holds a space's lock may.
Statement AllowIdling(const Pool& pool);

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_SCHEMA_H_
