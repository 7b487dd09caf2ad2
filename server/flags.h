#ifndef EARWITNESS_SERVER_FLAGS_H_
#define EARWITNESS_SERVER_FLAGS_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/rpc/settings.h"

namespace earwitness {

// What the daemon was asked to do.
struct Invocation {
  Settings settings;
  std::string log_level = "info";
  bool check_config = false;
  bool create_operator_token = false;
  std::optional<std::string> create_key;
  std::optional<std::string> change_key;
  bool check = false;
  bool repair = false;
  bool copy_to_postgres = false;
  bool copy_from_postgres = false;
  // Of settings that are valid, but likely not what was meant.
  std::vector<std::string> warnings;
};

// Reads the flags, the config file and the environment, which win in that order over the profile.
// After help or an error, which it prints, it returns the exit code.
std::variant<Invocation, int> ParseFlags(int argc, const char* const* argv);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_FLAGS_H_
