#ifndef EARWITNESS_STORAGE_DB_FILES_H_
#define EARWITNESS_STORAGE_DB_FILES_H_

#include <rocksdb/env.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// What the parts of a data folder share in handling files. Private to storage/db.
namespace earwitness {

absl::Status DiskFull();
// DATA_LOSS, with what an operator should do about it.
absl::Status Damaged(std::string_view what);
absl::Status FromRocks(const rocksdb::Status& status);

bool Exists(const std::filesystem::path& path);
absl::Status MakePrivateFolder(const std::filesystem::path& directory);
absl::Status RemoveAll(const std::filesystem::path& path);
// Returns once the new name is on disk.
absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to);
// A crash leaves the old file or the new one.
absl::Status ReplaceFile(const std::filesystem::path& file, std::string_view bytes);
absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& file);

uint32_t Checksum(std::string_view bytes);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_FILES_H_
