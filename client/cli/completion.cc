#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "client/cli/command.h"

namespace earwitness::cli {
namespace {

// Each script finds the command so far as a path, such as "/speakers/merge", and offers its words.
struct Level {
  std::string path;
  const Command* command = nullptr;
};

void Collect(const Command& command, const std::string& path, std::vector<Level>& levels) {
  levels.push_back({path, &command});
  for (const Command& child : command.subcommands) {
    Collect(child, absl::StrCat(path, "/", child.name), levels);
  }
}

bool TakesPath(const Option& option) {
  const std::string kind = option.positional() ? option.key() : std::string(option.value);
  return kind == "FILE" || kind == "DIR";
}

bool TakesValue(const Option& option) { return !option.positional() && !option.value.empty(); }

// The arms of a `case`, as bash and zsh both read them.
struct Arms {
  std::string paths;
  // Options whose next word is a value, and never a command.
  std::string valued;
  // For "PATH OPTION", and for "PATH": set `offered`, and `files` where a path fits.
  std::string values;
  std::string words;
};

Arms MakeArms(const std::vector<Level>& levels) {
  Arms arms;
  std::vector<std::string> paths;
  std::vector<std::string> valued;
  for (const auto& [path, command] : levels) {
    if (!path.empty()) paths.push_back(path);
    std::vector<std::string> words;
    std::vector<std::string> options = {"--help"};
    bool files = false;
    words.reserve(command->subcommands.size());
    for (const Command& child : command->subcommands) words.emplace_back(child.name);
    for (const Option& option : command->options) {
      const std::string choices = absl::StrJoin(option.choices(), " ");
      if (option.positional()) {
        files = files || TakesPath(option);
        if (!choices.empty()) words.push_back(choices);
        continue;
      }
      options.push_back(option.key());
      if (!TakesValue(option)) continue;
      // The program's own options may come at any level.
      valued.push_back(absl::StrCat(path.empty() ? "*" : path, ":", option.key()));
      if (TakesPath(option) || !choices.empty()) {
        absl::StrAppend(&arms.values, "      ", valued.back(), ") ",
                        TakesPath(option) ? "files=1" : "offered='" + choices + "'", " ;;\n");
      }
    }
    absl::StrAppend(&arms.words, "      '", path, "') offered='", absl::StrJoin(words, " "),
                    "' flags='", absl::StrJoin(options, " "), "'", files ? " files=1" : "",
                    " ;;\n");
  }
  arms.paths = absl::StrJoin(paths, "|");
  arms.valued = absl::StrJoin(valued, "|");
  return arms;
}

// Takes the word being typed, then the words before it.
constexpr std::string_view kOffer = R"(_earwitness_offer() {
  local current=$$1 level='' option='' word flags=''
  shift
  for word in "$$@"; do
    if [[ -n $$option ]]; then
      [[ $$word == = || $$word == : ]] || option=''
      continue
    fi
    case $$level:$$word in $0) option=$$word ;; esac
    case $$level/$$word in $1) level=$$level/$$word ;; esac
  done
  if [[ -n $$option ]]; then
    case $$level:$$option in
$2    esac
  else
    case $$level in
$3    esac
    if [[ $$current == -* ]]; then offered=$$flags files=''; fi
  fi
}
)";

constexpr std::string_view kBash = R"(_earwitness() {
  local current=${COMP_WORDS[COMP_CWORD]} offered='' files=''
  _earwitness_offer "$current" "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$current")
  if [[ -n $files ]]; then compopt -o default 2>/dev/null; fi
  return 0
}
complete -F _earwitness earwitness
)";

constexpr std::string_view kZsh = R"(_earwitness() {
  local offered='' files=''
  _earwitness_offer "$PREFIX" ${words[2,CURRENT-1]}
  compadd -- ${=offered}
  if [[ -n $files ]]; then _files; fi
}
compdef _earwitness earwitness
if [[ $funcstack[1] == _earwitness ]]; then _earwitness; fi
)";

constexpr std::string_view kFish = R"(function __earwitness_at
  set -l level ''
  set -l is_value
  for word in (commandline -opc)[2..]
    if set -q is_value[1]
      set is_value
    else if contains -- "$$level:$$word" $0; or contains -- ":$$word" $0
      set is_value yes
    else if contains -- "$$level/$$word" $1
      set level "$$level/$$word"
    end
  end
  test "$$level" = "$$argv[1]"
end
complete -c earwitness -f
)";

std::string FishScript(const std::vector<Level>& levels, const Arms& arms) {
  const auto quoted = [](std::string_view text) {
    return absl::StrCat("'", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}), "'");
  };
  std::string script =
      absl::Substitute(kFish, absl::StrReplaceAll(arms.valued, {{"|", " "}, {"*", ""}}),
                       absl::StrReplaceAll(arms.paths, {{"|", " "}}));
  for (const auto& [path, command] : levels) {
    const std::string here =
        absl::StrCat("complete -c earwitness -n \"__earwitness_at '", path, "'\"");
    for (const Command& child : command->subcommands) {
      absl::StrAppend(&script, here, " -a ", child.name, " -d ", quoted(child.help), "\n");
    }
    for (const Option& option : command->options) {
      script += path.empty() ? "complete -c earwitness" : here;
      if (!option.positional()) absl::StrAppend(&script, " -l ", option.key().substr(2));
      if (TakesValue(option)) script += TakesPath(option) ? " -r" : " -x";
      if (TakesPath(option)) script += " -F";
      if (!option.choices().empty()) {
        absl::StrAppend(&script, " -a ", quoted(absl::StrJoin(option.choices(), " ")));
      }
      absl::StrAppend(&script, " -d ", quoted(option.help), "\n");
    }
  }
  return script;
}

}  // namespace

std::string CompletionScript(const Command& root, std::string_view shell) {
  std::vector<Level> levels;
  Collect(root, "", levels);
  const Arms arms = MakeArms(levels);
  if (shell == "fish") return FishScript(levels, arms);
  const std::string offer =
      absl::Substitute(kOffer, arms.valued, arms.paths, arms.values, arms.words);
  return shell == "zsh" ? absl::StrCat("#compdef earwitness\n", offer, kZsh)
                        : absl::StrCat(offer, kBash);
}

}  // namespace earwitness::cli
