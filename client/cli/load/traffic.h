// The work of a step's threads. Each function returns once the step is over.
#ifndef EARWITNESS_CLIENT_CLI_LOAD_TRAFFIC_H_
#define EARWITNESS_CLIENT_CLI_LOAD_TRAFFIC_H_

#include <atomic>
#include <cstdint>

#include "absl/time/time.h"
#include "client/cli/load/field.h"

namespace earwitness::load {

// The limit on any one call, and on waiting for the daemon within a stream.
inline constexpr absl::Duration kCallTimeout = absl::Seconds(30);

// Keeps one stream of the scenario going, on a connection of its own.
void RunStream(Field& field, int number);

// Makes scheduled calls, taking their numbers from `next`, which the callers share. A latency runs
// from when the call was due, so a stall counts against every call that it delays.
void RunCalls(Field& field, const Client& client, std::atomic<int64_t>& next);

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_TRAFFIC_H_
