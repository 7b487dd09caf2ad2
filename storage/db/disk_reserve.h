#ifndef EARWITNESS_STORAGE_DB_DISK_RESERVE_H_
#define EARWITNESS_STORAGE_DB_DISK_RESERVE_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <filesystem>

#include "absl/synchronization/mutex.h"

namespace earwitness {

// A file of filler in a data folder. When another program fills the disk, giving it up leaves room
// to start and to forget. Thread-safe.
class DiskReserve {
 public:
  // Enough to forget several thousand records.
  static constexpr uint64_t kBytes = 512 << 10;

  // `env` must outlive it.
  DiskReserve(rocksdb::Env& env, const std::filesystem::path& directory);

  // Whether `bytes` more would fit, beside the reserve. If so, a reserve that was spent is made
  // again.
  bool HasRoom(uint64_t bytes);
  void Spend();

 private:
  rocksdb::Env& env_;
  const std::filesystem::path file_;

  absl::Mutex mutex_;
  bool held_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_DISK_RESERVE_H_
