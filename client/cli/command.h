// The description of the command line, from which both the parser and the completions are made.
#ifndef EARWITNESS_CLIENT_CLI_COMMAND_H_
#define EARWITNESS_CLIENT_CLI_COMMAND_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"

namespace earwitness::cli {

class Context;

struct Option {
  // `--name` for an option. `NAME` for an argument, `[NAME]` if it may be left out, and `NAME...`
  // if there may be several.
  std::string_view name;
  // What an option takes: nothing for a flag, `VALUE`, `VALUE...` if it may be repeated, or its
  // choices as `one|two`.
  std::string_view value;
  std::string_view help;
  // The environment variable that gives its default.
  std::string_view variable;

  bool positional() const { return !name.starts_with("--"); }
  bool repeated() const { return (positional() ? name : value).find("...") != name.npos; }
  // What `Arguments` knows it by: the name with no brackets or dots.
  std::string key() const;
  std::vector<std::string> choices() const;
};

struct Command {
  std::string_view name;
  std::string_view help;
  std::vector<Option> options;
  // Null if it needs one of its subcommands.
  absl::Status (*run)(Context&) = nullptr;
  // Shown at the end of its help.
  std::string_view notes;
  std::vector<Command> subcommands;
};

// What was given, by `Option::key`.
class Arguments {
 public:
  void Set(const std::string& key, std::vector<std::string> values);

  bool Has(std::string_view key) const { return !All(key).empty(); }
  std::string Get(std::string_view key, std::string_view otherwise = "") const;
  const std::vector<std::string>& All(std::string_view key) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
};

// Returns what to run, or the exit code once it has printed help or a usage error.
std::variant<Invocation, int> Parse(const Command& root, int argc, const char* const* argv);

// The script that completes `root` in bash, zsh or fish.
std::string CompletionScript(const Command& root, std::string_view shell);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_COMMAND_H_
