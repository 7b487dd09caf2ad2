#ifndef EARWITNESS_STORAGE_DB_SALVAGE_H_
#define EARWITNESS_STORAGE_DB_SALVAGE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace earwitness {

class Engine;

// What a salvage could and could not read.
struct Salvaged {
  // Those that could be read only in part, by name.
  std::vector<std::string> damaged_files;
  // How many of the last commits are lost, and whether earlier ones are.
  uint64_t lost_last_commits = 0;
  bool lost_earlier_commits = false;
  // Whether there was a record of how many commits there should be.
  bool witnessed = false;
  // Whether the vital tables came whole from the spare copy.
  bool spare_whole = false;
  // Tokens that the database had lost, or had lost the revocation of, and the spare copy had not.
  int restored_tokens = 0;
  int restored_revocations = 0;
};

// Fills `staged` with the newest value of each key that the files of `database` still hold.
absl::StatusOr<Salvaged> Salvage(const std::filesystem::path& database, Engine& staged);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_SALVAGE_H_
