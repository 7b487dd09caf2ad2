#include "server/english/amounts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/english/numbers.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

using Dimension = Amount::Dimension;

struct UnitNames {
  // The first is how it is said.
  std::string_view names;
  Dimension dimension;
  double scale = 1;
};

constexpr auto kUnitNames = std::to_array<UnitNames>({
    {"pound quid", Dimension::kMoney},
    {"dollar buck", Dimension::kMoney},
    {"euro", Dimension::kMoney},
    {"pence p", Dimension::kMoney, 0.01},
    {"cent", Dimension::kMoney, 0.01},
    {"second sec", Dimension::kTime, 1.0 / 60},
    {"minute min", Dimension::kTime},
    {"hour hr", Dimension::kTime, 60},
    {"day", Dimension::kTime, 1440},
    {"night", Dimension::kTime, 1440},
    {"week", Dimension::kTime, 10080},
    {"fortnight", Dimension::kTime, 20160},
    {"month", Dimension::kMonths},
    {"year", Dimension::kMonths, 12},
    {"milligram mg", Dimension::kMass, 0.001},
    {"gram g", Dimension::kMass},
    {"kilo kilogram kg", Dimension::kMass, 1000},
    {"millilitre milliliter ml mil", Dimension::kVolume},
    {"litre liter", Dimension::kVolume, 1000},
    {"mile", Dimension::kOther},
    {"kilometre kilometer km", Dimension::kOther},
    {"% percent", Dimension::kOther},
});

constexpr auto kNumberNames = std::to_array<std::pair<std::string_view, double>>({{"half", 0.5},
                                                                                  {"once", 1},
                                                                                  {"twice", 2},
                                                                                  {"couple", 2},
                                                                                  {"fiver", 5},
                                                                                  {"tenner", 10},
                                                                                  {"dozen", 12},
                                                                                  {"grand", 1000}});

const UnitNames* FindUnit(std::string_view word) {
  const auto* found = std::ranges::find_if(kUnitNames, [&](const UnitNames& unit) {
    return IsOneOf(word, unit.names) || IsOneOf(absl::StripSuffix(word, "s"), unit.names);
  });
  return found != kUnitNames.end() ? found : nullptr;
}

// Reads amounts from words, in which `12kg` and `5k` are first made two.
class AmountParser {
 public:
  explicit AmountParser(std::string_view text) {
    for (Word& word : SplitWords(absl::StrReplaceAll(text, {{"%", " percent"}}))) {
      const size_t last_digit = word.text.find_last_of("0123456789");
      const std::string tail =
          last_digit != std::string::npos ? word.text.substr(last_digit + 1) : "";
      if (tail == "k" || (!tail.empty() && FindUnit(tail) != nullptr)) {
        words_.push_back({word.text.substr(0, last_digit + 1)});
        word.text = tail == "k" ? "thousand" : tail;
      }
      words_.push_back(std::move(word));
    }
  }

  std::optional<Amount> First() {
    for (size_t start = 0; start < words_.size(); ++start) {
      at_ = start;
      if (std::optional<Amount> amount = Simple()) return WithRemainder(*std::move(amount));
    }
    return std::nullopt;
  }

 private:
  std::optional<double> Figure() {
    if (const std::optional<Number> number = ParseNumber(words_, at_)) {
      at_ += number->length;
      return number->value;
    }
    for (const auto& [name, value] : kNumberNames) {
      if (At(words_, at_) != name) continue;
      at_ += IsOneOf(At(words_, at_ + 1), "a an of") ? 2 : 1;
      return value;
    }
    const bool one = IsOneOf(At(words_, at_), "a an") && FindUnit(At(words_, at_ + 1)) != nullptr;
    at_ += one ? 1 : 0;
    return one ? std::optional(1.0) : std::nullopt;
  }

  // A figure and its unit.
  std::optional<Amount> Simple() {
    Amount amount;
    for (const std::string_view sign : {"$", "£", "€"}) {
      if (At(words_, at_).starts_with(sign)) amount = {.unit = std::string(sign)};
    }
    if (!amount.unit.empty()) amount.dimension = Dimension::kMoney;
    const std::optional<double> figure = Figure();
    if (!figure) return std::nullopt;
    amount.value = *figure;
    if (At(words_, at_) == "dozen") {
      amount.value *= 12;
      ++at_;
    }
    // Figures in a row are digits: `two fifty`, `two nine fifty`.
    for (std::optional<Number> rest = ParseNumber(words_, at_);
         rest && !rest->ordinal && rest->value < 100 && amount.value < 100 &&
         words_[at_ - 1].stop == 0;
         rest = ParseNumber(words_, at_)) {
      if (rest->value >= 10) amount.or_else = amount.value + rest->value / 100;
      amount.value = (rest->value >= 10 ? 100 : 10) * amount.value + rest->value;
      at_ += rest->length;
    }
    if (const UnitNames* unit = FindUnit(At(words_, at_)); unit != nullptr && amount.unit.empty()) {
      amount.unit = unit->names.substr(0, unit->names.find(' '));
      amount.dimension = unit->dimension;
      amount.scale = unit->scale;
      ++at_;
    }
    return amount;
  }

  // `twelve pounds fifty`, `two hours and ten minutes`, `a week and a half`.
  Amount WithRemainder(Amount amount) {
    if (amount.unit.empty() || words_[at_ - 1].stop != 0) return amount;
    if (At(words_, at_) == "and") ++at_;
    if (At(words_, at_) == "a" && At(words_, at_ + 1) == "half") {
      amount.value += 0.5;
      return amount;
    }
    const std::optional<Amount> rest = ParseNumber(words_, at_) ? Simple() : std::nullopt;
    if (rest && rest->dimension == amount.dimension && rest->scale < amount.scale) {
      amount.value += rest->value * rest->scale / amount.scale;
    } else if (rest && amount.dimension == Dimension::kMoney && rest->unit.empty() &&
               rest->value < 100 && at_ == words_.size()) {
      amount.value += rest->value / 100;
    }
    return amount;
  }

  std::vector<Word> words_;
  size_t at_ = 0;
};

}  // namespace

std::optional<Amount> ParseAmount(std::string_view text) { return AmountParser(text).First(); }

std::string SayNumber(double value) {
  return absl::StrFormat("%.15g", std::round(value * 100) / 100 + 0.0);
}

std::string SayAmount(const Amount& amount) {
  std::string number = SayNumber(amount.value);
  if (amount.dimension == Dimension::kMoney && number.find('.') != std::string::npos) {
    number = absl::StrFormat("%.2f", amount.value);
  }
  if (amount.unit.empty() || amount.unit == "%") return number + amount.unit;
  if (!absl::ascii_isalpha(amount.unit[0])) return amount.unit + number;
  return absl::StrCat(number, " ", amount.unit, number == "1" || amount.unit == "pence" ? "" : "s");
}

}  // namespace earwitness
