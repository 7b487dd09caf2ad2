#ifndef EARWITNESS_CLIENT_CLI_OUTPUT_FILE_H_
#define EARWITNESS_CLIENT_CLI_OUTPUT_FILE_H_

#include <functional>
#include <ostream>
#include <string>

#include "absl/status/status.h"

namespace earwitness::cli {

// Gives `write` the file at `path`, or standard output for "-". A regular file is private to its
// owner, and appears, or replaces the one there, only once `write` has succeeded.
absl::Status WriteOutput(const std::string& path,
                         const std::function<absl::Status(std::ostream&)>& write);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_OUTPUT_FILE_H_
