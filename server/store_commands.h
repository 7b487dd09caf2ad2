#ifndef EARWITNESS_SERVER_STORE_COMMANDS_H_
#define EARWITNESS_SERVER_STORE_COMMANDS_H_

#include <optional>

#include "absl/status/status.h"
#include "server/flags.h"

namespace earwitness {

// Runs `--create-key`, `--change-key`, `--check`, `--repair` or a copy, and prints its outcome.
// Absent if none was asked for.
std::optional<absl::Status> RunStoreCommand(const Invocation& invocation);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_STORE_COMMANDS_H_
