#include "server/recall/answer/told_wording.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/english/pronouns.h"
#include "server/recall/answer/phrases.h"

namespace earwitness {
namespace {

// A turn that is less likely than this to bear on the question is not worth reading out.
constexpr float kWorthReadingOut = 0.15F;
constexpr size_t kLongestQuote = 240;

std::string QuoteTurn(const Scope& scope, Row row) {
  const std::string_view text = scope.text(row);
  const size_t cut = text.size() > kLongestQuote ? text.rfind(' ', kLongestQuote) : text.npos;
  return SayQuote(scope, row, absl::StrCat(text.substr(0, cut), cut != text.npos ? " …" : ""));
}

// The value with its pronouns turned round, or else in quotation marks.
std::string Turned(const Scope& scope, const Finding& value) {
  if (value.row == kNoRow || value.form != Finding::Form::kWords) return value.text;
  if (value.text == kUnknownSpeaker) return "someone whose voice I don't know";
  if (scope.asker() != 0 && value.text == scope.NameOf(scope.asker())) return "you";
  if (scope.reader().Role(value.row) == stored::ROLE_ASSISTANT) {
    return value.text == "assistant" ? "me" : value.text;
  }
  if (WhoSaid(scope, value.row) == "you") return SaidBack(value.text);
  return Reported(value.text, scope.NameOf(scope.reader().Person(value.row)))
      .value_or(absl::StrCat("\"", value.text, "\""));
}

std::string SayOne(const Scope& scope, const Finding& value) {
  if (!value.operands.empty()) return SayWorkedOut(value);
  if (value.form == Finding::Form::kQuote) return SayQuote(scope, value.row, value.text);
  // The asker can then judge the turn for themselves.
  if (value.form == Finding::Form::kVerdict) {
    return absl::StrCat(Capitalized(value.text), ". ", QuoteTurn(scope, value.row));
  }
  return absl::StrCat(Capitalized(Turned(scope, value)), ". ",
                      Capitalized(WhoSaid(scope, value.row)), " said so ",
                      WhenSaid(scope, value.row), ".");
}

}  // namespace

std::string SpeakTold(const Scope& scope, const Outcome& outcome) {
  if (outcome.refusal) {
    if (outcome.evidence.empty() || outcome.evidence[0].score < kWorthReadingOut) {
      return "I haven't heard anything about that.";
    }
    return "I'm not sure. This is the nearest that I heard. " +
           QuoteTurn(scope, outcome.evidence[0].row);
  }
  const bool list =
      outcome.values.size() > 1 && std::ranges::all_of(outcome.values, [](const Finding& value) {
        return value.form == Finding::Form::kWords && value.operands.empty();
      });
  std::vector<std::string> parts;
  parts.reserve(outcome.values.size());
  for (const Finding& value : outcome.values) {
    parts.push_back(list ? Turned(scope, value) : SayOne(scope, value));
  }
  std::string text = list ? Capitalized(Listed(parts) + ".") : absl::StrJoin(parts, " ");
  if (outcome.values.size() == 1 && !outcome.replaced.empty()) {
    absl::StrAppend(&text, " Before that: ", Turned(scope, outcome.replaced.back()), ".");
  }
  if (outcome.incomplete) absl::StrAppend(&text, " I may have missed some.");
  return text;
}

}  // namespace earwitness
