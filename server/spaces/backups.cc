#include "server/spaces/backups.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/support/status_macros.h"
#include "storage/db/key_file.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBackupName = "earwitness-%Y-%m-%d%ET%H-%M-%SZ";
constexpr absl::Duration kLongestRetry = absl::Hours(1);

std::optional<absl::Time> TimeInName(std::string_view name) {
  absl::Time time;
  return absl::ParseTime(kBackupName, name, &time, nullptr) && name.ends_with('Z')
             ? std::optional(time)
             : std::nullopt;
}

// The scheduled backups in `directory`, oldest first. Nothing else there is ever touched.
absl::btree_map<absl::Time, fs::path> ListBackups(const fs::path& directory) {
  absl::btree_map<absl::Time, fs::path> backups;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory, ignored)) {
    if (const auto time = TimeInName(entry.path().filename().string()))
      backups[*time] = entry.path();
  }
  return backups;
}

// Removes what a kill left of a scheduled backup, in its making or its removal.
void RemovePartialBackups(const fs::path& directory) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory, ignored)) {
    const std::string whole_name = entry.path().filename();
    std::string_view name = whole_name;
    if (absl::ConsumePrefix(&name, ".") && absl::ConsumeSuffix(&name, ".partial") &&
        TimeInName(name)) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace

absl::Status CheckLasting(const fs::path& path, std::string_view mounts) {
  for (const std::string_view mount : absl::StrSplit(mounts, '\n')) {
    // The fourth field is what is mounted, and the fifth where.
    const std::vector<std::string_view> fields = absl::StrSplit(mount, ' ');
    if (fields.size() > 4 && absl::StrContains(fields[3], "/systemd-private-") &&
        IsWithin(path, fields[4])) {
      return absl::InvalidArgumentError(
          absl::StrCat("the service has its own private ", fields[4],
                       ", where a backup would vanish; use /var/lib/earwitness/backups"));
    }
  }
  return absl::OkStatus();
}

Backups::Backups(Store& store, const BackupSchedule& schedule)
    : store_(store), schedule_(schedule) {
  const auto backups = ListBackups(schedule_.directory);
  // A backup from the future means that the clock has jumped, and says nothing of what is due.
  const auto after = backups.upper_bound(store.Now());
  if (after == backups.begin()) return;
  const absl::Time last = std::prev(after)->first;
  last_time_ = last;
  due_stamp_ = store.Stamp() + absl::ToInt64Microseconds(last + schedule_.interval - store.Now());
}

absl::StatusOr<int64_t> Backups::Make(const fs::path& directory,
                                      absl::FunctionRef<bool()> cancelled) {
  std::stringstream mounts;
  mounts << std::ifstream("/proc/self/mountinfo").rdbuf();
  RETURN_IF_ERROR(CheckLasting(directory, mounts.view()));
  absl::StatusOr<int64_t> bytes = store_.Backup(directory, cancelled);
  if (absl::IsPermissionDenied(bytes.status())) {
    return absl::PermissionDeniedError(absl::StrCat(
        bytes.status().message(),
        ". The daemon writes a backup itself; as a service it may write in /var/lib/earwitness"));
  }
  const absl::MutexLock lock(mutex_);
  if (bytes.ok()) last_time_ = store_.Now();
  return bytes;
}

absl::Status Backups::MakeScheduled(absl::FunctionRef<bool()> cancelled) {
  RemovePartialBackups(schedule_.directory);
  const auto older = ListBackups(schedule_.directory);
  const std::string name = absl::FormatTime(kBackupName, store_.Now(), absl::UTCTimeZone());
  RETURN_IF_ERROR(Make(fs::absolute(schedule_.directory) / name, cancelled).status());
  auto oldest = older.begin();
  for (auto left = std::ssize(older); left >= schedule_.keep; --left, ++oldest) {
    // It gives up its name first, so that no part of a backup ever has one.
    const fs::path& backup = oldest->second;
    std::error_code error;
    fs::rename(backup,
               backup.parent_path() / absl::StrCat(".", backup.filename().string(), ".partial"),
               error);
    RETURN_IF_ERROR(absl::ErrnoToStatus(error.value(), "cannot remove " + backup.string()));
  }
  RemovePartialBackups(schedule_.directory);
  return absl::OkStatus();
}

absl::StatusOr<bool> Backups::Tick(absl::FunctionRef<bool()> cancelled) {
  const int64_t now = store_.Stamp();
  if (schedule_.directory.empty() || now < due_stamp_) return false;
  const absl::Status status = MakeScheduled(cancelled);
  due_stamp_ =
      now + absl::ToInt64Microseconds(status.ok() ? schedule_.interval
                                                  : std::min(schedule_.interval, kLongestRetry));
  if (absl::IsCancelled(status)) return false;
  const absl::MutexLock lock(mutex_);
  failure_ = status.message();
  RETURN_IF_ERROR(status);
  return true;
}

std::optional<absl::Time> Backups::last_time() const {
  const absl::MutexLock lock(mutex_);
  return last_time_;
}

std::string Backups::failure() const {
  const absl::MutexLock lock(mutex_);
  return failure_;
}

}  // namespace earwitness
