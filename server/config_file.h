#ifndef EARWITNESS_SERVER_CONFIG_FILE_H_
#define EARWITNESS_SERVER_CONFIG_FILE_H_

#include <CLI/CLI.hpp>
#include <istream>
#include <vector>

namespace earwitness {

// Reads the file of `--config` as TOML. A value that starts with `~/`, or `unix:~/`, gets the home
// folder, as it would from a shell.
class ConfigFile : public CLI::ConfigTOML {
 public:
  // Throws `CLI::ConfigError`, as CLI11 expects.
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_CONFIG_FILE_H_
