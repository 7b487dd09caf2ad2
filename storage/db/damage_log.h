#ifndef EARWITNESS_STORAGE_DB_DAMAGE_LOG_H_
#define EARWITNESS_STORAGE_DB_DAMAGE_LOG_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace earwitness {

// The first few kinds of damage that were met since the store was opened. Thread-safe.
class DamageLog {
 public:
  // Keeps `status` if it is DATA_LOSS, and returns it.
  absl::Status Note(absl::Status status) {
    constexpr size_t kMostKept = 20;
    if (!absl::IsDataLoss(status)) return status;
    const absl::MutexLock lock(mutex_);
    if (found_.size() < kMostKept && std::ranges::count(found_, status.message()) == 0) {
      found_.emplace_back(status.message());
    }
    return status;
  }

  std::vector<std::string> found() const {
    const absl::MutexLock lock(mutex_);
    return found_;
  }

 private:
  mutable absl::Mutex mutex_;
  std::vector<std::string> found_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_DAMAGE_LOG_H_
