#ifndef EARWITNESS_STORAGE_REPAIR_H_
#define EARWITNESS_STORAGE_REPAIR_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

// Checks and repairs a store that no daemon is using. `key_file` is empty for a plain store. A
// wrong or missing key, a newer format and a folder with no store are errors, and change nothing.
namespace earwitness {

struct CheckReport {
  // Empty for a store that is whole.
  std::vector<std::string> damage;
  int64_t spaces = 0;
  int64_t records = 0;
};

// Reads and verifies every file and value, and changes none.
absl::StatusOr<CheckReport> CheckStore(const std::filesystem::path& directory,
                                       const std::filesystem::path& key_file);

// Rebuilds the store from all that can be read, and keeps the old files aside. Returns what was
// saved and what was lost, in sentences for the operator. They name spaces, so must not be logged.
absl::StatusOr<std::vector<std::string>> RepairStore(const std::filesystem::path& directory,
                                                     const std::filesystem::path& key_file);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_REPAIR_H_
