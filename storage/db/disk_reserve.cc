#include "storage/db/disk_reserve.h"

#include <sodium.h>

#include <string>

namespace earwitness {

DiskReserve::DiskReserve(rocksdb::Env& env, const std::filesystem::path& directory)
    : env_(env), file_(directory / "RESERVE") {
  uint64_t size = 0;
  held_ = env_.GetFileSize(file_, &size).ok() && size == kBytes;
}

bool DiskReserve::HasRoom(uint64_t bytes) {
  const absl::MutexLock lock(mutex_);
  uint64_t free = 0;
  if (!env_.GetFreeSpace(file_.parent_path(), &free).ok()) return true;
  if (free < bytes + (held_ ? 1 : 2) * kBytes) return false;
  if (!held_) {
    // Random, since a file system that compresses would keep no room for zeros.
    std::string filler(kBytes, '\0');
    randombytes_buf(filler.data(), filler.size());
    held_ = rocksdb::WriteStringToFile(&env_, filler, file_, /*should_sync=*/true).ok();
  }
  return true;
}

void DiskReserve::Spend() {
  const absl::MutexLock lock(mutex_);
  env_.DeleteFile(file_).PermitUncheckedError();
  held_ = false;
}

}  // namespace earwitness
