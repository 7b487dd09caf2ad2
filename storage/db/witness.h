#ifndef EARWITNESS_STORAGE_DB_WITNESS_H_
#define EARWITNESS_STORAGE_DB_WITNESS_H_

#include <cstdint>
#include <filesystem>

#include "absl/status/statusor.h"

namespace earwitness {

// The file `COMMITTED`, which says how far the database's log had got. RocksDB cannot tell a log
// that has lost its end from one that a power cut tore; with this file, that is plain. It is
// written after each commit and never synced with it, so it may be behind but is never ahead.
struct Witness {
  // 0 until a store of format 1 has had its first commit in format 2.
  uint64_t commit = 0;
  // The last commit that wrote a vital table, and whether the spare copy was known to hold it.
  uint64_t vital_commit = 0;
  bool spare_whole = false;

  static absl::StatusOr<Witness> Read(const std::filesystem::path& database);
  // Writes the file anew, and syncs it.
  absl::Status Replace(const std::filesystem::path& database) const;
  // Overwrites it in place, within one sector. A failure leaves it behind, which is safe.
  void Update(const std::filesystem::path& database, bool sync) const;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_WITNESS_H_
