#include "server/recall/read/values.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/english/numbers.h"
#include "server/english/words.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

using Form = DateMention::Form;
using v1::Projection;

// `on Friday` answers `when?` better than `today`, `next week` or an hour alone does.
constexpr float kRelativeDayPenalty = 1;
constexpr float kLooseFitPenalty = 3;

Finding FindingOfDate(const DateMention& date, std::string_view words, Row row) {
  Finding finding = FindingOfDay(date.first, row);
  // `tomorrow` would mislead on any later day.
  if (date.form != Form::kRelative) finding.text = words;
  if (date.form == Form::kWeekday || date.form == Form::kWeekly) {
    finding.keys = {WeekdayName(date.first)};
    if (date.form == Form::kWeekly) finding.normalized.clear();
  } else if (date.form == Form::kPeriod) {
    finding.keys = {absl::StrCat(finding.normalized, "/", absl::FormatCivilTime(date.last))};
  }
  return finding;
}

// `18:30` and `six thirty` share the key `6:30`; the half of the day is a further key if known.
std::vector<std::string> ClockKeys(std::string_view clock) {
  std::vector<std::string> keys;
  for (const std::string_view time : absl::StrSplit(clock, '-')) {
    int hour = 0;
    if (!absl::SimpleAtoi(time.substr(0, time.find(':')), &hour)) continue;
    keys.push_back(absl::StrCat(keys.empty() ? "" : "to ", hour % 12, time.substr(time.find(':'))));
    if (hour > 12) keys.emplace_back("pm");
  }
  std::ranges::sort(keys);
  return keys;
}

}  // namespace

ValueType GuessValueType(std::string_view question) {
  const std::vector<Word> words = SplitWords(question);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    const std::string_view next = i + 1 < words.size() ? std::string_view(words[i + 1].text) : "";
    if (IsOneOf(word, "where where's whereabouts")) return Projection::VALUE_TYPE_PLACE;
    if (IsOneOf(word, "who who's whose")) return Projection::VALUE_TYPE_PERSON;
    if (IsOneOf(word, "when when's")) return Projection::VALUE_TYPE_WHEN;
    if (word == "how" && IsOneOf(next, "much many long old far big tall heavy high")) {
      return Projection::VALUE_TYPE_NUMBER;
    }
    if (!IsOneOf(word, "what which what's")) continue;
    if (IsOneOf(next, "time times hour hours")) return Projection::VALUE_TYPE_CLOCK;
    if (IsOneOf(next, "day days date dates night nights evening evenings"))
      return Projection::VALUE_TYPE_DAY;
    break;
  }
  for (const Word& word : words) {
    if (IsOneOf(word.text, "day days date dates")) return Projection::VALUE_TYPE_DAY;
  }
  return Projection::VALUE_TYPE_THING;
}

bool IsQuantified(ValueType type) { return type >= Projection::VALUE_TYPE_DAY; }

std::vector<Mention> FindMentions(const Scope& scope, Row row, ValueType type) {
  const std::string_view text = scope.text(row);
  const std::vector<DateMention> dates = scope.DatesIn(row);
  std::vector<Mention> mentions;
  if (type == Projection::VALUE_TYPE_DAY || type == Projection::VALUE_TYPE_WHEN) {
    for (const DateMention& date : dates) {
      const float penalty = date.form == Form::kPeriod     ? kLooseFitPenalty
                            : date.form == Form::kRelative ? kRelativeDayPenalty
                                                           : 0;
      const std::string_view words = text.substr(date.begin, date.end - date.begin);
      mentions.push_back({date.begin, date.end, FindingOfDate(date, words, row), penalty});
    }
  }
  if (type == Projection::VALUE_TYPE_DAY) return mentions;
  for (const Quantity& quantity : FindQuantities(text)) {
    const bool in_date = std::ranges::any_of(dates, [&](const DateMention& date) {
      return date.begin < quantity.end && quantity.begin < date.end && quantity.unit.empty();
    });
    if (in_date) continue;
    Mention mention{quantity.begin, quantity.end};
    Finding& finding = mention.finding;
    finding.text = text.substr(quantity.begin, quantity.end - quantity.begin);
    finding.row = row;
    if (type == Projection::VALUE_TYPE_NUMBER) {
      const bool hour_and_minutes = quantity.surely_clock && !quantity.clock.ends_with(":00");
      if (quantity.digits.empty() || hour_and_minutes) continue;
      finding.normalized = quantity.digits;
      finding.keys = {quantity.digits};
      if (quantity.surely_clock) mention.penalty = kLooseFitPenalty;
    } else {
      if (quantity.clock.empty()) continue;
      finding.normalized = quantity.clock;
      finding.keys = ClockKeys(quantity.clock);
      if (type == Projection::VALUE_TYPE_WHEN) mention.penalty = kRelativeDayPenalty;
    }
    mentions.push_back(std::move(mention));
  }
  std::ranges::sort(mentions, {}, &Mention::begin);
  return mentions;
}

Finding FindingOfWords(std::string_view words, Row row) {
  Finding finding{.text = std::string(words), .row = row};
  // Numbers are compared as digits.
  std::string plain;
  int from = 0;
  for (const Quantity& quantity : FindQuantities(words)) {
    absl::StrAppend(&plain, words.substr(from, quantity.begin - from), " ",
                    quantity.digits.empty() ? quantity.clock : quantity.digits, " ");
    from = quantity.end;
  }
  absl::StrAppend(&plain, words.substr(from));
  finding.keys = Terms(plain);
  if (finding.keys.empty()) finding.keys = {absl::AsciiStrToLower(words)};
  std::ranges::sort(finding.keys);
  finding.keys.erase(std::ranges::unique(finding.keys).begin(), finding.keys.end());
  return finding;
}

Finding FindingOfDay(absl::CivilDay day, Row row) {
  const std::string iso = absl::FormatCivilTime(day);
  return {.text = SayDay(day, day), .normalized = iso, .keys = {iso, WeekdayName(day)}, .row = row};
}

bool SameValue(const Finding& a, const Finding& b) {
  return !a.keys.empty() && !b.keys.empty() &&
         (std::ranges::includes(a.keys, b.keys) || std::ranges::includes(b.keys, a.keys));
}

}  // namespace earwitness
