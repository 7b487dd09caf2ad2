#ifndef EARWITNESS_CLIENT_CLI_IMPORT_FILE_H_
#define EARWITNESS_CLIENT_CLI_IMPORT_FILE_H_

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/listen.pb.h"

namespace earwitness::cli {

inline constexpr size_t kImportLineMegabytes = 1;

struct ImportLine {
  int number = 0;
  // Without its audio. A line with no id gets one from its content.
  v1::Turn turn;
  // As written; empty if there is none.
  std::string audio_path;
};

struct ImportFile {
  std::vector<ImportLine> lines;
  std::set<std::string> ignored_fields;
};

// Reads a whole JSON Lines file of turns. An error names the line and the cause. Times with no
// offset are read in `zone`, and refused without it.
absl::StatusOr<ImportFile> ParseImportFile(std::string_view text,
                                           std::optional<absl::TimeZone> zone);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_IMPORT_FILE_H_
