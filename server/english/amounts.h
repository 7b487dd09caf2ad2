#ifndef EARWITNESS_SERVER_ENGLISH_AMOUNTS_H_
#define EARWITNESS_SERVER_ENGLISH_AMOUNTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace earwitness {

// A number that can be calculated with.
struct Amount {
  // Units of one dimension convert into each other.
  enum class Dimension : uint8_t { kNone, kMoney, kTime, kMonths, kMass, kVolume, kOther };

  double value = 0;
  // `two fifty` is 250 or 2.50. The first is `value`, and this is the second.
  std::optional<double> or_else;
  // `£`, `%`, or a word in the singular, such as `pound`. Empty if none was said.
  std::string unit;
  Dimension dimension = Dimension::kNone;
  // The unit's size within its dimension.
  double scale = 1;
};

// The first amount in `text`: `$1,200`, `twelve pounds fifty`, `a fiver`, `an hour and a half`.
std::optional<Amount> ParseAmount(std::string_view text);

// Digits, with at most two decimals.
std::string SayNumber(double value);
// `£12.50`, `3 hours` or `40%`.
std::string SayAmount(const Amount& amount);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ENGLISH_AMOUNTS_H_
