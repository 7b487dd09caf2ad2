#ifndef EARWITNESS_STORAGE_DB_KEY_FILE_H_
#define EARWITNESS_STORAGE_DB_KEY_FILE_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

// The operator's key is 32 random bytes, which its file holds as 64 hexadecimal digits.
namespace earwitness {

// Writes a new key that only its owner can read. It never overwrites a file.
absl::Status CreateKeyFile(const std::filesystem::path& file);

// Returns the key's bytes. A key that lies in `data_folder` is refused.
absl::StatusOr<std::string> ReadKeyFile(const std::filesystem::path& file,
                                        const std::filesystem::path& data_folder);

// Whether `path` is `folder` or lies in it, once links are followed. Neither need exist.
bool IsWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_KEY_FILE_H_
