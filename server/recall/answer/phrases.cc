#include "server/recall/answer/phrases.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/english/dates.h"

namespace earwitness {
namespace {

std::string Working(v1::Reduction reduction, absl::Span<const std::string> operands) {
  switch (reduction) {
    case v1::REDUCTION_SUM:
      return absl::StrJoin(operands, " plus ");
    case v1::REDUCTION_DIFFERENCE:
      return absl::StrJoin(operands, " less ");
    case v1::REDUCTION_PRODUCT:
      return absl::StrJoin(operands, " times ");
    case v1::REDUCTION_QUOTIENT:
      return absl::StrJoin(operands, " divided by ");
    case v1::REDUCTION_PERCENT:
      return absl::StrJoin(operands, " out of ");
    case v1::REDUCTION_MEAN:
      return "the average of " + Listed(operands);
    case v1::REDUCTION_TIME_BETWEEN:
      return absl::StrCat("the time between ", Listed(operands),
                          operands.size() == 1 ? " and now" : "");
    default:
      return Listed(operands);
  }
}

}  // namespace

std::string Capitalized(std::string text) {
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text;
}

std::string Listed(absl::Span<const std::string> items) {
  if (items.size() < 2) return absl::StrJoin(items, "");
  return absl::StrCat(absl::StrJoin(items.first(items.size() - 1), ", "), " and ", items.back());
}

std::string WhenSaid(const Scope& scope, Row row) {
  const absl::CivilMinute minute = absl::ToCivilMinute(scope.capture_time(row), scope.zone());
  const absl::CivilDay day(minute);
  const absl::CivilDay today = scope.Day(scope.now());
  if (day == today || day + 1 == today) {
    return absl::StrFormat("%s at %d:%02d", day == today ? "today" : "yesterday", minute.hour(),
                           minute.minute());
  }
  if (day < today && today - day < 7) return "on " + WeekdayName(day);
  const std::string date = SayDay(day, today);
  return "on" + date.substr(date.find(' '));
}

std::string WhoSaid(const Scope& scope, Row row) {
  if (scope.reader().Role(row) == stored::ROLE_ASSISTANT) return "I";
  if (scope.reader().Role(row) == stored::ROLE_MEDIA) return "a programme";
  const VoiceId person = scope.reader().Person(row);
  if (person != 0 && person == scope.asker()) return "you";
  return scope.NameOf(person).empty() ? "someone" : std::string(scope.NameOf(person));
}

std::string SayQuote(const Scope& scope, Row row, std::string_view words) {
  return absl::StrCat(Capitalized(WhenSaid(scope, row)), ", ", WhoSaid(scope, row), " said: \"",
                      absl::StripAsciiWhitespace(words), "\"");
}

std::string SayWorkedOut(const Finding& value) {
  // The one that won a comparison.
  if (value.row != kNoRow) {
    return Capitalized(absl::StrCat(value.text, value.aside.empty() ? "" : ": ", value.aside, "."));
  }
  std::vector<std::string> operands;
  operands.reserve(value.operands.size());
  for (const Finding& operand : value.operands) operands.push_back(operand.text);
  return absl::StrCat(value.text, value.reduction == v1::REDUCTION_COUNT ? ": " : ". That is ",
                      Working(value.reduction, operands), ".");
}

}  // namespace earwitness
