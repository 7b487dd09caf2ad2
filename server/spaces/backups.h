#ifndef EARWITNESS_SERVER_SPACES_BACKUPS_H_
#define EARWITNESS_SERVER_SPACES_BACKUPS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "storage/store.h"

namespace earwitness {

struct BackupSchedule {
  // Empty: no backups are scheduled.
  std::filesystem::path directory;
  absl::Duration interval = absl::Hours(24);
  int keep = 7;
};

// Makes backups when asked and on a schedule, and knows how the last ones went. Thread-safe.
class Backups {
 public:
  // `store` must outlive it.
  Backups(Store& store, const BackupSchedule& schedule);

  // Returns the backup's size. Each gives up when `cancelled` returns true.
  absl::StatusOr<int64_t> Make(const std::filesystem::path& directory,
                               absl::FunctionRef<bool()> cancelled);
  // Makes a scheduled backup if one is due, and only then removes those beyond the number to keep.
  // Returns whether it made one. One thread should call it about once a second.
  absl::StatusOr<bool> Tick(absl::FunctionRef<bool()> cancelled);

  std::optional<absl::Time> last_time() const;
  // Why the latest scheduled backup failed, or empty.
  std::string failure() const;

 private:
  absl::Status MakeScheduled(absl::FunctionRef<bool()> cancelled);

  Store& store_;
  const BackupSchedule schedule_;
  // By the store's age clock.
  int64_t due_stamp_ = 0;

  mutable absl::Mutex mutex_;
  std::optional<absl::Time> last_time_ ABSL_GUARDED_BY(mutex_);
  std::string failure_ ABSL_GUARDED_BY(mutex_);
};

// INVALID_ARGUMENT for a path in a temporary folder that systemd keeps private to this service, and
// so deletes when it stops. `mounts` is the text of /proc/self/mountinfo.
absl::Status CheckLasting(const std::filesystem::path& path, std::string_view mounts);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_BACKUPS_H_
