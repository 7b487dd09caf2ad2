// Runs the `earwitness` command, and reads what it prints.
#ifndef EARWITNESS_TESTS_E2E_COMMAND_H_
#define EARWITNESS_TESTS_E2E_COMMAND_H_

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/e2e/daemon.h"

namespace earwitness::testing {

// A daemon's command line, in one space.
class CommandLine {
 public:
  CommandLine(const Daemon& daemon, std::string space)
      : daemon_(daemon), space_(std::move(space)) {}

  Output Run(std::vector<std::string> words, std::string_view input = "") const {
    words.insert(words.begin(), {"--space", space_});
    return daemon_.Cli(words, input);
  }

  // Each expects the command to succeed.
  std::string Text(const std::vector<std::string>& words, std::string_view input = "") const {
    const Output output = Run(words, input);
    EXPECT_EQ(output.exit_code, 0) << words[0] << ": " << output.err;
    return output.out;
  }
  nlohmann::json Json(std::vector<std::string> words, std::string_view input = "") const {
    words.emplace_back("--json");
    return nlohmann::json::parse(Text(words, input));
  }
  nlohmann::json Records() const { return Json({"records"})["records"]; }

  // Expects the command to fail with one line, and returns that line.
  std::string Failure(const std::vector<std::string>& words, std::string_view input = "") const {
    const Output output = Run(words, input);
    EXPECT_NE(output.exit_code, 0) << words[0];
    EXPECT_EQ(output.err.find('\n'), output.err.size() - 1) << output.err;
    return output.err;
  }

 private:
  const Daemon& daemon_;
  const std::string space_;
};

// A Duration as JSON spells it.
inline double Seconds(const nlohmann::json& duration) {
  return std::stod(duration.get<std::string>());
}

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_E2E_COMMAND_H_
