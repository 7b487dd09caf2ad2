#include <CLI/CLI.hpp>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/command.h"
#include "client/cli/terminal.h"

namespace earwitness::cli {
namespace {

constexpr int kUsageError = 2;

void Declare(const Option& option, CLI::App& app) {
  const std::string help(option.help);
  if (!option.positional() && option.value.empty()) {
    app.add_flag(option.key(), help)
        ->envname(std::string(option.variable))
        ->disable_flag_override();
    return;
  }
  CLI::Option* const added = app.add_option(option.key())->description(help);
  added->type_name(std::string(absl::StripSuffix(option.value, "...")));
  added->envname(std::string(option.variable));
  if (option.repeated()) added->take_all();
  if (option.positional()) {
    added->required(!option.name.starts_with('['));
    if (option.repeated()) added->expected(1, -1)->allow_extra_args();
  }
  if (!option.choices().empty()) added->check(CLI::IsMember(option.choices()).description(""));
}

void Declare(const Command& command, CLI::App& app) {
  app.require_subcommand(0, 1);
  app.footer(std::string(command.notes));
  for (const Option& option : command.options) Declare(option, app);
  for (const Command& child : command.subcommands) {
    CLI::App* const added = app.add_subcommand(std::string(child.name), std::string(child.help));
    // The options of the whole program may follow the command too.
    added->fallthrough()->subcommand_fallthrough(false);
    Declare(child, *added);
  }
}

// "earwitness speakers merge", as far as the parser got.
std::string Path(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return chosen.empty() ? app.get_name() : absl::StrCat(app.get_name(), " ", Path(*chosen[0]));
}

int UsageError(const CLI::App& app, std::string_view what) {
  PrintNotice(absl::StrCat(what, "; see `", Path(app), " --help`"));
  return kUsageError;
}

}  // namespace

std::variant<Invocation, int> Parse(const Command& root, int argc, const char* const* argv) {
  CLI::App app{std::string(root.help), std::string(root.name)};
  app.set_version_flag("--version", "earwitness " EARWITNESS_VERSION);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(32);
  app.get_formatter()->right_column_width(66);
  app.get_formatter()->long_option_alignment_ratio(0.2F);
  Declare(root, app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    // A command's help would otherwise repeat every option of the whole program.
    for (CLI::App* level = &app; !level->get_subcommands().empty();) {
      level = level->get_subcommands()[0]->fallthrough(false);
    }
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    return UsageError(app, absl::StripPrefix(error.what(), app.get_name() + ": "));
  }
  Invocation invocation{.command = &root};
  for (const CLI::App* level = &app;;) {
    for (const Option& option : invocation.command->options) {
      const CLI::Option& parsed = *level->get_option(option.key());
      const bool flag = !option.positional() && option.value.empty();
      if (parsed.count() == 0 || (flag && CLI::detail::to_flag_value(parsed.results()[0]) <= 0)) {
        continue;
      }
      invocation.arguments.Set(option.key(), parsed.results());
    }
    if (level->get_subcommands().empty()) break;
    level = level->get_subcommands()[0];
    invocation.command =
        &*std::ranges::find(invocation.command->subcommands, level->get_name(), &Command::name);
  }
  if (invocation.command->run != nullptr) return invocation;
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace earwitness::cli
