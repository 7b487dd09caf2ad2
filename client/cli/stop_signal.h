#ifndef EARWITNESS_CLIENT_CLI_STOP_SIGNAL_H_
#define EARWITNESS_CLIENT_CLI_STOP_SIGNAL_H_

#include "absl/status/statusor.h"

namespace earwitness::cli {

// Turns the first SIGINT or SIGTERM into a request to stop; a second one ends the process. Returns
// a descriptor that becomes readable on that request. Call it once.
absl::StatusOr<int> CatchStopSignal();

bool StopRequested();

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_STOP_SIGNAL_H_
