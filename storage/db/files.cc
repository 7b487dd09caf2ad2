#include "storage/db/files.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"

namespace earwitness {

namespace fs = std::filesystem;

absl::Status DiskFull() {
  return absl::ResourceExhaustedError("the disk is full; free some space, then try again");
}

absl::Status Damaged(std::string_view what) {
  return absl::DataLossError(
      absl::StrCat("the store is damaged: ", what,
                   ". Stop the daemon, then restore a backup or run `earwitnessd --repair`"));
}

absl::Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNoSpace()) return DiskFull();
  if (status.IsCorruption() || status.IsPathNotFound()) return Damaged(status.ToString());
  return absl::UnavailableError(absl::StrCat("the store failed: ", status.ToString()));
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

absl::Status MakePrivateFolder(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (!error) fs::permissions(directory, fs::perms::owner_all, error);
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create ", directory.string()));
}

absl::Status RemoveAll(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot remove ", path.string()));
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  const std::string failure = absl::StrCat("cannot rename ", from.string());
  if (rename(from.c_str(), to.c_str()) != 0) return absl::ErrnoToStatus(errno, failure);
  const int folder = open(to.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = folder < 0 || fsync(folder) != 0 ? errno : 0;
  close(folder);
  return absl::ErrnoToStatus(error, failure);
}

absl::Status ReplaceFile(const fs::path& file, std::string_view bytes) {
  const std::string partial = file.string() + ".part";
  RETURN_IF_ERROR(FromRocks(
      rocksdb::WriteStringToFile(rocksdb::Env::Default(), bytes, partial, /*should_sync=*/true)));
  return Rename(partial, file);
}

absl::StatusOr<std::string> ReadWholeFile(const fs::path& file) {
  std::string bytes;
  RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(rocksdb::Env::Default(), file, &bytes)));
  return bytes;
}

uint32_t Checksum(std::string_view bytes) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

}  // namespace earwitness
