#ifndef EARWITNESS_SERVER_FLAGS_H_
#define EARWITNESS_SERVER_FLAGS_H_

#include <string>
#include <variant>

#include "server/rpc/settings.h"

namespace earwitness {

// What the daemon was asked to do.
struct Invocation {
  Settings settings;
  std::string log_level = "info";
  bool check_config = false;
  bool create_operator_token = false;
};

// Reads the flags, the config file and the environment, which win in that order over the profile.
// After help or an error, which it prints, it returns the exit code.
std::variant<Invocation, int> ParseFlags(int argc, const char* const* argv);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_FLAGS_H_
