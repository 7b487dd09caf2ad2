#include "server/english/numbers.h"

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

using Words = absl::Span<const Word>;

constexpr std::string_view kSmall =
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen";
constexpr std::string_view kSmallOrdinals =
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
    "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth";
constexpr std::string_view kTens = "twenty thirty forty fifty sixty seventy eighty ninety";
constexpr std::string_view kUnits =
    "pound pounds quid pence p dollar dollars buck bucks cent cents euro euros percent degree "
    "degrees second seconds minute minutes hour hours day days night nights week weeks month "
    "months "
    "year years gram grams kilo kilos kilogram kilograms ounce ounces lb lbs kg mg ml milligrams "
    "millilitres milliliters litre litres liter liters gallon gallons cup cups mile miles km "
    "kilometres kilometers metre metres meter meters centimetres centimeters foot feet inch inches";

// The word at `at`, unless punctuation parts it from the one before.
std::string_view Next(Words words, size_t at) {
  return at <= words.size() && words[at - 1].stop == 0 ? At(words, at) : std::string_view();
}

std::string_view WithoutCurrency(std::string_view word) {
  for (const std::string_view sign : {"$", "£", "€"}) absl::ConsumePrefix(&word, sign);
  return word;
}

std::optional<Number> ParseDigits(std::string_view word) {
  word = WithoutCurrency(word);
  if (word.empty() || !absl::ascii_isdigit(word[0])) return std::nullopt;
  Number number{.length = 1};
  for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
    number.ordinal |= absl::ConsumeSuffix(&word, suffix);
  }
  if (word.find_first_not_of("0123456789,.") != std::string_view::npos ||
      !absl::SimpleAtod(absl::StrReplaceAll(word, {{",", ""}}), &number.value)) {
    return std::nullopt;
  }
  return number;
}

std::optional<Number> ParseBelowHundred(Words words, size_t at) {
  const std::string_view word = At(words, at);
  if (const int n = PositionIn(word, kSmall); n >= 0) return Number{1.0 * n, 1};
  if (const int n = PositionIn(word, kSmallOrdinals); n > 0) return Number{1.0 * n, 1, true};
  if (const int n = PositionIn(word, "twentieth thirtieth"); n >= 0) {
    return Number{20.0 + 10 * n, 1, true};
  }
  const int tens = PositionIn(word, kTens);
  if (tens < 0) return ParseDigits(word);
  const double value = 20.0 + 10 * tens;
  const std::string_view next = Next(words, at + 1);
  if (const int n = PositionIn(next, kSmall); n > 0 && n < 10) return Number{value + n, 2};
  if (const int n = PositionIn(next, kSmallOrdinals); n > 0 && n < 10) {
    return Number{value + n, 2, true};
  }
  return Number{value, 1};
}

double Scale(std::string_view word) {
  if (word == "hundred") return 100;
  if (word == "thousand" || word == "grand") return 1000;
  return word == "million" ? 1e6 : 0;
}

bool IsWhole(const std::optional<Number>& number, int low, int high) {
  return number && !number->ordinal && number->value >= low && number->value <= high &&
         number->value == std::floor(number->value);
}

struct Clock {
  int hour = 0;
  int minute = 0;
  size_t length = 0;
  bool sure = false;
};

// `6:30`, `6.30pm` or `6pm`. What follows the digits is left in `word`.
std::optional<Clock> ParseDigitalClock(std::string_view& word) {
  const size_t digits = word.find_first_not_of("0123456789");
  Clock clock{.length = 1};
  if (digits == 0 || digits > 2 || !absl::SimpleAtoi(word.substr(0, digits), &clock.hour)) {
    return std::nullopt;
  }
  word.remove_prefix(digits);
  if (word.size() >= 3 && (word[0] == ':' || word[0] == '.')) {
    if (!absl::SimpleAtoi(word.substr(1, 2), &clock.minute)) return std::nullopt;
    clock.sure = word[0] == ':';
    word.remove_prefix(3);
  }
  if (clock.hour > 23 || clock.minute > 59 || !(word.empty() || IsOneOf(word, "am pm"))) {
    return std::nullopt;
  }
  return clock;
}

// `quarter to six`, `ten past six` or `half six`.
std::optional<Clock> ParseOffsetClock(Words words, size_t at) {
  const std::string_view word = At(words, at);
  std::optional<Number> minutes = ParseBelowHundred(words, at);
  const bool fraction = word == "quarter" || word == "half";
  if (fraction) minutes = Number{word == "half" ? 30.0 : 15.0, 1};
  if (!IsWhole(minutes, 1, 30)) return std::nullopt;
  size_t next = at + minutes->length;
  const bool past = IsOneOf(Next(words, next), "past after");
  // `ten to three` may be a span, but `ten to six` said of one moment is the commoner.
  const bool to = (Next(words, next) == "to" && static_cast<int>(minutes->value) % 5 == 0 &&
                   (at == 0 || At(words, at - 1) != "from")) ||
                  (fraction && IsOneOf(Next(words, next), "till til of"));
  if (past || to) {
    ++next;
  } else if (word != "half") {
    return std::nullopt;
  }
  const std::optional<Number> hour = ParseBelowHundred(words, next);
  if (!IsWhole(hour, 1, 12)) return std::nullopt;
  const int h = static_cast<int>(hour->value);
  const int m = static_cast<int>(minutes->value);
  return Clock{to ? (h + 10) % 12 + 1 : h, to ? 60 - m : m, next + hour->length - at, true};
}

// `six`, `six thirty` or `six oh five`.
std::optional<Clock> ParseSpokenClock(Words words, size_t at) {
  const std::optional<Number> hour = ParseNumber(words, at);
  if (!IsWhole(hour, 1, 12) || WithoutCurrency(At(words, at)) != At(words, at)) return std::nullopt;
  Clock clock{.hour = static_cast<int>(hour->value), .length = hour->length};
  const size_t next = at + hour->length;
  if (Next(words, next).empty()) return clock;
  const bool oh = IsOneOf(At(words, next), "oh o");
  const std::optional<Number> minute = ParseNumber(words, next + (oh ? 1 : 0));
  if (oh ? IsWhole(minute, 1, 9) : IsWhole(minute, 10, 59)) {
    clock.minute = static_cast<int>(minute->value);
    clock.length += minute->length + (oh ? 1 : 0);
  }
  return clock;
}

std::optional<Clock> ParseClock(Words words, size_t at) {
  std::string_view half = At(words, at);
  if (IsOneOf(half, "noon midday")) return Clock{12, 0, 1, true};
  if (half == "midnight") return Clock{0, 0, 1, true};
  std::optional<Clock> clock = ParseDigitalClock(half);
  if (!clock) {
    half = {};
    clock = ParseOffsetClock(words, at);
  }
  if (!clock) clock = ParseSpokenClock(words, at);
  if (!clock) return std::nullopt;
  if (Next(words, at + clock->length) == "o'clock") {
    clock->sure = true;
    ++clock->length;
  }
  const size_t next = at + clock->length;
  if (IsOneOf(Next(words, next), "am pm")) {
    half = At(words, next);
    ++clock->length;
  } else if (IsOneOf(Next(words, next), "a p") && At(words, next + 1) == "m") {
    half = At(words, next) == "a" ? "am" : "pm";
    clock->length += 2;
  } else if (Next(words, next) == "in" && IsOneOf(At(words, next + 2), "afternoon evening")) {
    half = "pm";
  }
  if (!half.empty()) {
    clock->sure = true;
    if (clock->hour <= 12) clock->hour = clock->hour % 12 + (half == "pm" ? 12 : 0);
  }
  return clock;
}

// Reads a run of numbers, such as a code, as one. Returns how many words it took.
size_t ParseRun(Words words, size_t at, std::string& digits) {
  size_t next = at;
  while (true) {
    const std::string_view word = At(words, next);
    if (next > at && words[next - 1].stop != 0 &&
        (words[next - 1].stop != ',' || digits.size() != next - at)) {
      break;
    }
    if (next > at && word == "oh" && ParseNumber(words, next + 1)) {
      digits += '0';
      ++next;
      continue;
    }
    const std::optional<Number> number = ParseNumber(words, next);
    if (!number || number->ordinal) break;
    const bool literal = number->length == 1 && word.find_first_not_of("0123456789") == word.npos;
    absl::StrAppend(&digits, literal ? std::string(word) : absl::StrFormat("%.12g", number->value));
    next += number->length;
  }
  return next - at;
}

bool IsPronounOne(Words words, size_t at) {
  if (At(words, at) != "one" || IsOneOf(Next(words, at + 1), kUnits)) return false;
  return at == 0 || !IsOneOf(At(words, at - 1), "at to till until is it's for number by from");
}

std::string Format(const Clock& clock) {
  return absl::StrFormat("%d:%02d", clock.hour, clock.minute);
}

}  // namespace

std::optional<Number> ParseNumber(Words words, size_t at) {
  std::optional<Number> part = ParseBelowHundred(words, at);
  if (!part && At(words, at) == "a" && Scale(Next(words, at + 1)) > 0) part = Number{1, 1};
  double total = 0;
  double group = 0;
  size_t next = at;
  if (part) {
    if (part->ordinal) return part;
    group = part->value;
    next += part->length;
  } else if (At(words, at) == "hundred") {
    group = 1;
  } else {
    return std::nullopt;
  }
  while (const double scale = Scale(next == at ? At(words, at) : Next(words, next))) {
    group *= scale;
    if (scale > 100) total += std::exchange(group, 0);
    ++next;
    const size_t rest = next + (Next(words, next) == "and" ? 1 : 0);
    part = Next(words, rest).empty() ? std::nullopt : ParseBelowHundred(words, rest);
    if (!IsWhole(part, 1, 99)) continue;
    group += part->value;
    next = rest + part->length;
  }
  total += group;
  if (Next(words, next) == "and" && At(words, next + 1) == "a" && At(words, next + 2) == "half") {
    return Number{total + 0.5, next + 3 - at};
  }
  if (Next(words, next) == "point") {
    double place = 0.1;
    for (size_t i = next + 1; IsWhole(part = ParseBelowHundred(words, i), 0, 9); place /= 10) {
      total += part->value * place;
      next = ++i;
    }
  }
  return Number{total, next - at};
}

std::vector<Quantity> FindQuantities(std::string_view text) {
  const std::vector<Word> words = SplitWords(text);
  std::vector<Quantity> found;
  for (size_t at = 0; at < words.size();) {
    if (const auto number = ParseNumber(words, at); number && number->ordinal) {
      at += number->length;
      continue;
    }
    Quantity quantity{.begin = words[at].begin};
    size_t length = ParseRun(words, at, quantity.digits);
    const std::optional<Clock> clock = ParseClock(words, at);
    if (clock && clock->length >= length && !IsOneOf(Next(words, at + clock->length), kUnits)) {
      if (clock->length > length) quantity.digits.clear();
      length = clock->length;
      quantity.clock = Format(*clock);
      quantity.surely_clock = clock->sure || (at > 0 && words[at - 1].text == "at");
      if (IsOneOf(Next(words, at + length), "till til until to")) {
        if (const std::optional<Clock> end = ParseClock(words, at + length + 1)) {
          absl::StrAppend(&quantity.clock, "-", Format(*end));
          quantity.digits.clear();
          quantity.surely_clock = true;
          length += 1 + end->length;
        }
      }
    }
    if (length == 0 || (length == 1 && IsPronounOne(words, at))) {
      ++at;
      continue;
    }
    if (WithoutCurrency(words[at].text) != words[at].text) quantity.unit = "money";
    if (quantity.clock.empty() && IsOneOf(Next(words, at + length), kUnits)) {
      quantity.unit = words[at + length++].text;
    }
    at += length;
    quantity.end = words[at - 1].end;
    found.push_back(std::move(quantity));
  }
  return found;
}

}  // namespace earwitness
