#ifndef EARWITNESS_PROTO_SUPPORT_DURATION_TEXT_H_
#define EARWITNESS_PROTO_SUPPORT_DURATION_TEXT_H_

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"

namespace earwitness {

// Reads a number with a unit from `ms` to `y`, such as `90s`, `10 min` or `7d`, or Abseil's
// spelling, such as `1h30m`. A bare number counts seconds. Empty for any other text, and for a
// length that is negative or over 1,000 years.
inline std::optional<absl::Duration> ParseDurationText(std::string_view text) {
  constexpr double kDay = 86400;
  // A unit that ends another comes after it.
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"ms", 1e-3}, {"s", 1},        {"min", 60},       {"m", 60}, {"h", 3600},
      {"d", kDay},  {"w", 7 * kDay}, {"y", 365 * kDay}, {"", 1}};
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration)) {
    text = absl::StripAsciiWhitespace(text);
    const auto [unit, seconds] = *std::ranges::find_if(
        kUnits, [&](const auto& one) { return absl::EndsWithIgnoreCase(text, one.first); });
    double number = 0;
    text.remove_suffix(unit.size());
    if (!absl::SimpleAtod(text, &number) || !(number >= 0)) return std::nullopt;
    duration = absl::Seconds(number * seconds);
  }
  if (duration < absl::ZeroDuration() || duration > absl::Seconds(1000 * 365 * kDay))
    return std::nullopt;
  return duration;
}

// What to tell someone who set a retention of under an hour, which they spelt as `text`.
inline std::string_view ShortRetentionWarning(std::string_view text) {
  return absl::EndsWithIgnoreCase(text, "m")
             ? "this keeps it for under an hour, since m is minutes; six months is 180d"
             : "this keeps it for under an hour";
}

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_DURATION_TEXT_H_
