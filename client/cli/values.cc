#include "client/cli/values.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "proto/support/duration_text.h"

namespace earwitness::cli {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

constexpr std::array<Unit, 6> kSizeUnits = {
    {{"", 1}, {"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}}};

}  // namespace

std::string LocalZoneName() {
  const char* const variable = std::getenv("TZ");  // NOLINT(concurrency-mt-unsafe): never set.
  std::string name(absl::StripPrefix(variable != nullptr ? variable : "", ":"));
  std::error_code error;
  if (name.empty() || name == "/etc/localtime") {
    name = std::filesystem::read_symlink("/etc/localtime", error);
  }
  if (name.empty()) std::ifstream("/etc/timezone") >> name;
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t at = name.find(kFolder); at != name.npos) name.erase(0, at + kFolder.size());
  absl::TimeZone zone;
  return !name.empty() && name[0] != '/' && absl::LoadTimeZone(name, &zone) ? name : "UTC";
}

absl::StatusOr<absl::Time> ParseTime(std::string_view text, std::optional<absl::TimeZone> zone) {
  constexpr size_t kDateBytes = 10;
  std::string spelled(absl::StripAsciiWhitespace(text));
  if (spelled.size() > kDateBytes && spelled[kDateBytes] == ' ') spelled[kDateBytes] = 'T';
  const auto matches = [&](std::initializer_list<std::string_view> formats, absl::Time& time) {
    return !spelled.empty() && absl::ascii_isdigit(spelled[0]) &&
           std::ranges::any_of(formats, [&](std::string_view format) {
             return absl::ParseTime(format, spelled, zone.value_or(absl::UTCTimeZone()), &time,
                                    nullptr);
           });
  };
  absl::Time time;
  if (matches({"%E4Y-%m-%d%ET%H:%M:%E*S %Ez", "%E4Y-%m-%d%ET%H:%M %Ez"}, time)) return time;
  if (!matches({"%E4Y-%m-%d%ET%H:%M:%E*S", "%E4Y-%m-%d%ET%H:%M", "%E4Y-%m-%d"}, time)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "\"", text, "\" is not a time; write it as RFC 3339, such as 2026-03-21T18:30:00+01:00"));
  }
  if (zone) return time;
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text, "\" has no UTC offset; add one such as Z or +01:00, or name the ",
                   "zone with --timezone"));
}

absl::StatusOr<absl::Duration> ParseSpan(std::string_view text) {
  if (const std::optional<absl::Duration> span = ParseDurationText(text)) return *span;
  return absl::InvalidArgumentError(absl::StrCat(
      "\"", text, "\" is not a span of time; write it like 500ms, 30s, 10m, 12h, 7d, 2w or 1y"));
}

absl::StatusOr<int64_t> ParseSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view name = absl::StripAsciiWhitespace(text.substr(digits));
  if (double number = 0; absl::SimpleAtod(text.substr(0, digits), &number)) {
    for (const Unit& unit : kSizeUnits) {
      if (absl::EqualsIgnoreCase(name, unit.name) && number * unit.size <= 1e18) {
        return static_cast<int64_t>(number * unit.size);
      }
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("\"", text, "\" is not a size; write it like 500MB or 2GB"));
}

std::string FormatSpan(absl::Duration span) {
  if (span < absl::Minutes(1)) return absl::StrFormat("%.1f s", absl::ToDoubleSeconds(span));
  const int64_t seconds = absl::ToInt64Seconds(span);
  const int64_t hours = seconds / 3600;
  if (hours == 0) return absl::StrFormat("%d min %d s", seconds / 60, seconds % 60);
  if (hours < 24) return absl::StrFormat("%d h %d min", hours, seconds / 60 % 60);
  return absl::StrCat(Count(hours / 24, "day"),
                      hours % 24 == 0 ? "" : absl::StrCat(" ", hours % 24, " h"));
}

std::string FormatSize(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  for (auto unit = kSizeUnits.rbegin(); unit->size > 1; ++unit) {
    if (size >= unit->size) return absl::StrFormat("%.1f %s", size / unit->size, unit->name);
  }
  return absl::StrCat(bytes, " B");
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace earwitness::cli
