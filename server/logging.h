#ifndef EARWITNESS_SERVER_LOGGING_H_
#define EARWITNESS_SERVER_LOGGING_H_

#include <string>

namespace earwitness {

// Sends spdlog's messages at `level` and above to standard error, one JSON object a line. gRPC's
// own are shown at the debug level only.
void StartLogging(const std::string& level);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LOGGING_H_
