#include "client/cli/commands.h"

#include <iostream>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "client/cli/context.h"
#include "client/cli/terminal.h"

namespace earwitness::cli {
namespace {

absl::Status RunCompletion(Context& context) {
  std::cout << CompletionScript(RootCommand(), context.arguments().Get("SHELL"));
  return absl::OkStatus();
}

Command CompletionCommand() {
  return {"completion",
          "Print a shell's completion script",
          {{"SHELL", "bash|zsh|fish", "The shell"}},
          RunCompletion,
          "  source <(earwitness completion bash)    # in ~/.bashrc\n"
          "  source <(earwitness completion zsh)     # in ~/.zshrc, after compinit\n"
          "  earwitness completion fish > ~/.config/fish/completions/earwitness.fish"};
}

// The API's strings are UTF-8. A path is only bytes.
absl::Status CheckText(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    if (option.key() == "FILE" || option.value == "FILE" || option.value == "DIR") continue;
    for (const std::string& value : arguments.All(option.key())) {
      if (IsUtf8(value)) continue;
      return absl::InvalidArgumentError(absl::StrCat(option.key(), " is not UTF-8: ", value));
    }
  }
  return absl::OkStatus();
}

absl::Status Execute(Invocation invocation) {
  RETURN_IF_ERROR(CheckText(RootCommand(), invocation.arguments));
  RETURN_IF_ERROR(CheckText(*invocation.command, invocation.arguments));
  ASSIGN_OR_RETURN(Context context, Context::Create(std::move(invocation.arguments)));
  RETURN_IF_ERROR(invocation.command->run(context));
  if (!std::cout.flush()) return absl::DataLossError("cannot write to standard output");
  return absl::OkStatus();
}

}  // namespace

const Command& RootCommand() {
  static const absl::NoDestructor<Command> root(Command{
      .name = "earwitness",
      .help = "Talks to earwitnessd, which remembers what was said, by whom, how, and amid which "
              "sounds. English only.",
      .options = Context::Options(),
      .notes = "Examples:\n"
               "  earwitness enroll Anna anna.wav\n"
               "  earwitness ingest --at 2026-03-21T18:30:00Z dinner.mp3\n"
               "  earwitness ask --as Anna \"When is my haircut?\"\n\n"
               "`earwitness COMMAND --help` describes a command.",
      .subcommands = {
          StatusCommand(),  RememberCommand(),   IngestCommand(),   ImportCommand(),
          ListenCommand(),  PauseCommand(),      ResumeCommand(),   DevicesCommand(),
          EnrollCommand(),  TeachCommand(),      AskCommand(),      DigestCommand(),
          SearchCommand(),  ContextCommand(),    TimelineCommand(), WatchCommand(),
          RecordsCommand(), PrivateCommand(),    SessionsCommand(), SpeakersCommand(),
          SoundsCommand(),  VocabularyCommand(), ForgetCommand(),   PolicyCommand(),
          ExportCommand(),  RestoreCommand(),    SpacesCommand(),   TokensCommand(),
          PurgeCommand(),   BackupCommand(),     LoadCommand(),     CompletionCommand()}});
  return *root;
}

int Run(int argc, const char* const* argv) {
  std::variant<Invocation, int> parsed = Parse(RootCommand(), argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  const absl::Status status = Execute(std::get<Invocation>(std::move(parsed)));
  ClearProgress();
  if (status.ok()) return 0;
  PrintNotice(status.message().empty() ? status.ToString() : status.message());
  return 1;
}

}  // namespace earwitness::cli
