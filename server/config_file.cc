#include "server/config_file.h"

#include <toml++/toml.h>

#include <cstdlib>
#include <sstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace earwitness {
namespace {

std::string ExpandHome(std::string text) {
  const size_t at = text.starts_with("unix:") ? 5 : 0;
  const char* home = std::getenv("HOME");
  if (home != nullptr && (text.substr(at) == "~" || text.substr(at).starts_with("~/"))) {
    text.replace(at, 1, home);
  }
  return text;
}

std::string Spell(std::string_view key, const toml::node& value) {
  if (value.is_string()) return ExpandHome(value.value_or(std::string()));
  if (value.is_boolean()) return value.value_or(false) ? "true" : "false";
  if (value.is_integer()) return absl::StrCat(value.value_or(int64_t{0}));
  if (value.is_floating_point()) return absl::StrCat(value.value_or(0.0));
  throw CLI::ConfigError(absl::StrCat("the config file's '", key,
                                      "' must be a string, a number, true, false or a list of "
                                      "them; the file has no sections"));
}

toml::table ParseToml(std::string text) {
  // Version 0.1.0 took values such as `12h` and `/var/lib` without quotes. Flags are all read from
  // text, so quoting a number or `true` changes nothing.
  RE2::GlobalReplace(
      &text, R"((?m)^([ \t]*[\w-]+[ \t]*=[ \t]*)([^\s"'\[{#][^\s"'#]*)([ \t]*(?:#.*|\r)?)$)",
      R"(\1'\2'\3)");
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw CLI::ConfigError(absl::StrCat("line ", error.source().begin.line,
                                        " of the config file is not TOML: ", error.description()));
  }
}

}  // namespace

std::vector<CLI::ConfigItem> ConfigFile::from_config(std::istream& input) const {
  std::stringstream text;
  text << input.rdbuf();
  std::vector<CLI::ConfigItem> settings;
  const toml::table table = ParseToml(text.str());
  for (const auto& [key, value] : table) {
    CLI::ConfigItem item{.name = std::string(key.str())};
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& one : *list) item.inputs.push_back(Spell(item.name, one));
    } else {
      item.inputs.push_back(Spell(item.name, value));
    }
    if (!item.inputs.empty()) settings.push_back(std::move(item));
  }
  return settings;
}

}  // namespace earwitness
