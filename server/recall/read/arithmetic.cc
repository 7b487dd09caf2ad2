#include "server/recall/read/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/english/amounts.h"
#include "server/english/numbers.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

constexpr double kDaysInMonth = 30.44;
constexpr int kMinutesInHalfDay = 720;
// Longer times are told in months, and then in years.
constexpr int kMostDaysTold = 62;
constexpr int kMostMonthsTold = 23;

// Settles `two fifty` by whichever reading is nearer in size to an amount that is plain.
void SettleReadings(std::vector<Amount>& amounts) {
  const auto plain = std::ranges::find_if(
      amounts, [](const Amount& amount) { return !amount.or_else && amount.value > 0; });
  if (plain == amounts.end()) return;
  for (Amount& amount : amounts) {
    const auto gap = [&](double value) { return std::abs(std::log(value / plain->value)); };
    if (amount.or_else && gap(*amount.or_else) < gap(amount.value)) amount.value = *amount.or_else;
  }
}

// Cents go with dollars and with euros.
bool MixesCurrencies(absl::Span<const Amount> amounts) {
  const auto has = [&](std::string_view names) {
    return std::ranges::any_of(amounts,
                               [&](const Amount& one) { return IsOneOf(one.unit, names); });
  };
  return std::ranges::count_if(std::array{"£ pound pence", "$ dollar", "€ euro"}, has) > 1;
}

// Puts all in the smallest of their units, or for money the largest. False if they differ in kind.
bool ShareUnit(std::vector<Amount>& amounts) {
  if (MixesCurrencies(amounts)) return false;
  Amount unit;
  for (const Amount& amount : amounts) {
    if (amount.unit.empty()) continue;
    if (!unit.unit.empty() &&
        (amount.dimension != unit.dimension ||
         (amount.dimension == Amount::Dimension::kOther && amount.unit != unit.unit))) {
      return false;
    }
    const bool money = amount.dimension == Amount::Dimension::kMoney;
    if (unit.unit.empty() || (money ? amount.scale > unit.scale : amount.scale < unit.scale)) {
      unit = amount;
    }
  }
  for (Amount& amount : amounts) {
    unit.value = amount.unit.empty() ? amount.value : amount.value * amount.scale / unit.scale;
    amount = unit;
  }
  return true;
}

// Empty unless every operand has one.
std::vector<Amount> AmountsOf(absl::Span<const Finding> operands) {
  std::vector<Amount> amounts;
  for (const Finding& operand : operands) {
    const std::optional<Amount> amount = ParseAmount(operand.text);
    if (!amount || operand.row == kNoRow || operand.form != Finding::Form::kWords) return {};
    amounts.push_back(*amount);
  }
  return amounts;
}

std::optional<Amount> Product(std::vector<Amount> amounts) {
  Amount result = *std::ranges::max_element(amounts, {}, [](const Amount& amount) {
    return std::pair(amount.dimension == Amount::Dimension::kMoney,
                     !amount.unit.empty() && amount.unit != "%");
  });
  result.value = 1;
  for (const Amount& amount : amounts) {
    // A price of `two fifty` could be either, and a quantity beside it settles nothing.
    if (amount.or_else) return std::nullopt;
    result.value *= amount.unit == "%" ? amount.value / 100 : amount.value;
  }
  if (result.unit == "%") result.unit.clear();
  return result;
}

std::optional<Amount> Combine(v1::Reduction reduction, std::vector<Amount> amounts) {
  if (amounts.empty()) return std::nullopt;
  if (reduction == v1::REDUCTION_PRODUCT) return Product(std::move(amounts));
  if (reduction == v1::REDUCTION_QUOTIENT || reduction == v1::REDUCTION_PERCENT) {
    if (amounts.size() != 2 || amounts[1].value == 0) return std::nullopt;
    const bool ratio = !amounts[1].unit.empty() && ShareUnit(amounts);
    Amount result = ratio ? Amount() : amounts[0];
    result.value = amounts[0].value / amounts[1].value;
    if (reduction == v1::REDUCTION_PERCENT) result = {.value = 100 * result.value, .unit = "%"};
    return result;
  }
  SettleReadings(amounts);
  if (!ShareUnit(amounts)) return std::nullopt;
  Amount result = amounts[0];
  for (const Amount& amount : absl::MakeSpan(amounts).subspan(1)) {
    result.value += reduction == v1::REDUCTION_DIFFERENCE ? -amount.value : amount.value;
  }
  if (reduction == v1::REDUCTION_MEAN) result.value /= static_cast<double>(amounts.size());
  return result;
}

// A day, a time of day, or both.
struct Moment {
  absl::CivilDay day;
  // Whether the words gave the day. If not, it is the one on which they were said.
  bool dated = false;
  std::optional<int> minute;
};

Moment MomentOf(const Scope& scope, const Finding& operand) {
  if (operand.row == kNoRow) {
    const absl::CivilMinute now = absl::ToCivilMinute(scope.now(), scope.zone());
    return {absl::CivilDay(now), true, 60 * now.hour() + now.minute()};
  }
  Moment moment{scope.Day(scope.capture_time(operand.row))};
  moment.dated =
      operand.normalized.size() == 10 && absl::ParseCivilTime(operand.normalized, &moment.day);
  const std::vector<Quantity> quantities = FindQuantities(operand.text);
  // A bare number is an hour only where it is all that was said.
  const bool bare = !moment.dated && quantities.size() == 1;
  for (const Quantity& quantity : quantities) {
    if (absl::CivilMinute clock;
        (quantity.surely_clock || bare) &&
        absl::ParseCivilTime(absl::StrCat("2000-01-01T", quantity.clock), &clock)) {
      moment.minute = 60 * clock.hour() + clock.minute();
    }
  }
  return moment;
}

std::string_view UnitAskedFor(std::string_view question) {
  const std::vector<Word> words = SplitWords(question);
  for (size_t i = 1; i < words.size(); ++i) {
    if (!IsOneOf(words[i - 1].text, "many in")) continue;
    for (const std::string_view unit :
         {"minute", "hour", "day", "night", "week", "month", "year"}) {
      if (words[i].text == absl::StrCat(unit, "s")) return unit;
    }
  }
  return {};
}

Finding FindingOfAmount(const Amount& amount) {
  const std::string digits = SayNumber(amount.value);
  return {.text = SayAmount(amount), .normalized = digits, .keys = {digits}};
}

Finding Lasting(double count, std::string_view unit) {
  return FindingOfAmount({.value = count, .unit = std::string(unit)});
}

std::optional<Finding> TimeBetween(Moment from, Moment to, std::string_view unit) {
  if ((!from.dated && !from.minute) || (!to.dated && !to.minute)) return std::nullopt;
  const bool hours = unit == "minute" || unit == "hour";
  const bool clocks_alone = !from.dated && !to.dated;
  if (from.minute && to.minute && (hours || clocks_alone || from.day == to.day)) {
    int minutes = *to.minute - *from.minute;
    if (clocks_alone || from.day == to.day) {
      // `From nine to five` does not say which half of the day.
      if (minutes < 0 && *to.minute < kMinutesInHalfDay) minutes += kMinutesInHalfDay;
    } else {
      minutes += 2 * kMinutesInHalfDay * static_cast<int>(to.day - from.day);
    }
    minutes = std::abs(minutes);
    if (unit == "minute" || minutes < 60) return Lasting(minutes, "minute");
    Finding length = Lasting(minutes / 60.0, "hour");
    if (minutes % 30 != 0) {
      length.text = absl::StrCat(Lasting(std::floor(minutes / 60.0), "hour").text, " and ",
                                 Lasting(minutes % 60, "minute").text);
    }
    return length;
  }
  if (hours) return std::nullopt;
  const auto days = static_cast<double>(std::abs(to.day - from.day));
  const double months = std::round(days / kDaysInMonth);
  if (unit.empty())
    unit = days <= kMostDaysTold ? "day" : months <= kMostMonthsTold ? "month" : "year";
  if (unit == "day" || unit == "night") return Lasting(days, unit);
  if (unit == "week") return Lasting(std::round(days / 7), unit);
  return unit == "month" ? Lasting(months, unit) : Lasting(std::floor(months / 12), unit);
}

}  // namespace

std::optional<Finding> Calculate(const Scope& scope, v1::Reduction reduction,
                                 std::vector<Finding> operands, std::string_view question) {
  std::optional<Finding> result;
  if (reduction == v1::REDUCTION_COUNT) {
    result = FindingOfAmount({.value = static_cast<double>(operands.size())});
  } else if (reduction == v1::REDUCTION_TIME_BETWEEN) {
    if (operands.empty() || operands.size() > 2) return std::nullopt;
    result = TimeBetween(MomentOf(scope, operands[0]),
                         MomentOf(scope, operands.size() == 2 ? operands[1] : Finding()),
                         UnitAskedFor(question));
    std::erase_if(operands, [](const Finding& operand) { return operand.row == kNoRow; });
  } else if (reduction == v1::REDUCTION_LEAST || reduction == v1::REDUCTION_GREATEST) {
    if (const std::optional<size_t> best = Pick(scope, reduction, operands))
      result = operands[*best];
  } else if (const std::optional<Amount> amount = Combine(reduction, AmountsOf(operands))) {
    result = FindingOfAmount(*amount);
  }
  if (!result || operands.empty()) return std::nullopt;
  return WorkedOut(*std::move(result), reduction, std::move(operands));
}

std::optional<size_t> Pick(const Scope& scope, v1::Reduction reduction,
                           absl::Span<const Finding> operands) {
  std::vector<double> sizes;
  if (reduction == v1::REDUCTION_EARLIER || reduction == v1::REDUCTION_LATER) {
    for (const Finding& operand : operands) {
      const Moment moment = MomentOf(scope, operand);
      if (!moment.dated && !moment.minute) return std::nullopt;
      sizes.push_back(static_cast<double>(moment.day - absl::CivilDay()) +
                      moment.minute.value_or(0) / (2.0 * kMinutesInHalfDay));
    }
  } else {
    std::vector<Amount> amounts = AmountsOf(operands);
    SettleReadings(amounts);
    if (!ShareUnit(amounts)) return std::nullopt;
    for (const Amount& amount : amounts) sizes.push_back(amount.value);
  }
  const bool least = reduction == v1::REDUCTION_LEAST || reduction == v1::REDUCTION_EARLIER;
  const auto best = least ? std::ranges::min_element(sizes) : std::ranges::max_element(sizes);
  if (sizes.empty() || std::ranges::count(sizes, *best) > 1) return std::nullopt;
  return best - sizes.begin();
}

Finding WorkedOut(Finding result, v1::Reduction reduction, std::vector<Finding> operands) {
  for (const Finding& operand : operands) {
    result.confidence = std::min(result.confidence, operand.confidence);
    for (const ScoredRow& cited : operand.evidence) {
      if (std::ranges::count(result.evidence, cited.row, &ScoredRow::row) == 0) {
        result.evidence.push_back(cited);
      }
    }
  }
  result.reduction = reduction;
  result.operands = std::move(operands);
  return result;
}

}  // namespace earwitness
