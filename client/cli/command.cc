#include "client/cli/command.h"

#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace earwitness::cli {

std::string Option::key() const {
  return absl::StrReplaceAll(name, {{"[", ""}, {"]", ""}, {"...", ""}});
}

std::vector<std::string> Option::choices() const {
  if (!absl::StrContains(value, '|')) return {};
  return absl::StrSplit(absl::StripSuffix(value, "..."), '|');
}

void Arguments::Set(const std::string& key, std::vector<std::string> values) {
  values_[key] = std::move(values);
}

std::string Arguments::Get(std::string_view key, std::string_view otherwise) const {
  return std::string(Has(key) ? All(key).back() : otherwise);
}

const std::vector<std::string>& Arguments::All(std::string_view key) const {
  static const absl::NoDestructor<std::vector<std::string>> none;
  const auto found = values_.find(key);
  return found == values_.end() ? *none : found->second;
}

}  // namespace earwitness::cli
