#ifndef EARWITNESS_STORAGE_CLUSTER_COPY_H_
#define EARWITNESS_STORAGE_CLUSTER_COPY_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "storage/store.h"

namespace earwitness {

// Checks all that can be checked of a store in PostgreSQL without reading its key or connecting.
absl::Status CheckPostgresOptions(const Store::Options& options);

struct CopyReport {
  int64_t spaces = 0;
  int64_t records = 0;
  int64_t tokens = 0;
};

// Each copies a whole store between the options' folder and their database, and changes nothing in
// the source. The copy is sealed under their key. A destination that holds a store is
// ALREADY_EXISTS, and one whose copy fails is left with none.
absl::StatusOr<CopyReport> CopyToPostgres(const Store::Options& options);
// It copies one moment, so daemons may run meanwhile.
absl::StatusOr<CopyReport> CopyFromPostgres(const Store::Options& options);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_CLUSTER_COPY_H_
