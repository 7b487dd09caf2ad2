#include "server/recall/read/interpret.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/english/numbers.h"
#include "server/english/words.h"
#include "server/recall/read/arithmetic.h"
#include "server/recall/read/values.h"

namespace earwitness {
namespace {

// The recogniser's confidence in clear speech, which casts no doubt on an answer.
constexpr float kSurelyHeard = 0.85F;
constexpr absl::Duration kLongestSplit = absl::Minutes(2);

// What to say for a date whose own words would mislead on a later day; empty if they would not.
std::string Redated(const DateMention& date, std::string_view written, absl::CivilDay today) {
  const std::vector<Word> words = SplitWords(written);
  const std::string& last = words.back().text;
  const std::string day = SayDay(date.first, today);
  const bool shifts = std::ranges::any_of(
      words, [](const Word& word) { return IsOneOf(word.text, "last this next"); });
  if (last.ends_with("'s")) return "";
  if (date.form == DateMention::Form::kRelative) {
    if (last == "tonight") return "the evening of " + day;
    return IsOneOf(last, "morning afternoon evening night")
               ? absl::StrCat("the ", last, " of ", day)
               : day;
  }
  if (date.form == DateMention::Form::kWeekday) return shifts ? day : "";
  if (date.form != DateMention::Form::kPeriod || !shifts || words.size() != 2) return "";
  if (last == "year") return absl::StrCat(date.first.year());
  if (last == "month") return absl::StrCat(MonthName(date.first), " ", date.first.year());
  return absl::StrCat("the ", last, " of ", day.substr(day.find(' ') + 1));
}

class Interpreter {
 public:
  Interpreter(const Scope& scope, const Passage& passage, const ShortForm& form)
      : scope_(scope),
        passage_(passage),
        form_(form),
        today_(scope.Day(scope.now())),
        type_(GuessValueType(passage.question)) {
    for (const Excerpt& turn : passage.turns) rows_.push_back(RowOf(scope, turn));
  }

  Outcome Run() const {
    Outcome outcome;
    for (const AnswerPart& part : form_.parts) {
      std::optional<Finding> value = ValueOf(part);
      // A bare pronoun tells the asker nothing.
      if (!value || IsOneOf(absl::AsciiStrToLower(value->text), "he she they him her them it")) {
        return {.refusal = Refusal()};
      }
      if (std::ranges::any_of(outcome.values, [&](const Finding& other) {
            return absl::EqualsIgnoreCase(other.text, value->text) &&
                   (other.row == value->row || other.form == Finding::Form::kWords);
          })) {
        continue;
      }
      if (part.replaced && Stands(*part.replaced) && part.replaced->kind == Operand::Kind::kWords) {
        Finding before = FindingOf(*part.replaced);
        if (!SameValue(before, *value)) outcome.replaced.push_back(std::move(before));
      }
      outcome.confidence = std::min(outcome.confidence, value->confidence);
      outcome.evidence.insert(outcome.evidence.end(), value->evidence.begin(),
                              value->evidence.end());
      outcome.values.push_back(*std::move(value));
    }
    if (outcome.values.empty()) return {.refusal = Refusal()};
    for (size_t turn = 0; turn < form_.needed.size(); ++turn) {
      if (form_.needed[turn] >= kSurelyNeeded && rows_[turn] != kNoRow) {
        outcome.evidence.push_back({rows_[turn], form_.needed[turn]});
      }
    }
    return outcome;
  }

 private:
  bool Stands(const Operand& operand) const {
    return operand.kind == Operand::Kind::kNow || rows_[operand.turn] != kNoRow;
  }

  std::optional<Finding> ValueOf(const AnswerPart& part) const {
    std::vector<Finding> operands;
    for (const Operand& operand : part.operands) {
      if (!Stands(operand)) return std::nullopt;
      if (operand.kind == Operand::Kind::kNow && part.reduction != v1::REDUCTION_TIME_BETWEEN) {
        return std::nullopt;
      }
      operands.push_back(FindingOf(operand));
    }
    switch (part.reduction) {
      case v1::REDUCTION_UNSPECIFIED:
        return Joined(std::move(operands));
      case v1::REDUCTION_LEAST:
      case v1::REDUCTION_GREATEST:
      case v1::REDUCTION_EARLIER:
      case v1::REDUCTION_LATER:
        return Winner(part.reduction, std::move(operands));
      default:
        break;
    }
    // One operand is never given in place of a total, and none is taken twice.
    if (operands.size() < 2 && part.reduction != v1::REDUCTION_COUNT) return std::nullopt;
    for (const Operand& operand : part.operands) {
      if (std::ranges::count(part.operands, operand) > 1) return std::nullopt;
    }
    std::optional<Finding> result = Calculate(scope_, part.reduction, operands, passage_.question);
    if (!result || !result->normalized.starts_with('-')) return result;
    // How much dearer is the same as how much cheaper. A balance below zero was misread.
    if (operands.size() != 2) return std::nullopt;
    return Calculate(scope_, part.reduction, {operands[1], operands[0]}, passage_.question);
  }

  // Only a pause splits a value: its pieces are in turns of one speaker, one soon after the other.
  bool RunsOn(Row earlier, Row later) const {
    const absl::Duration pause = scope_.capture_time(later) - scope_.capture_time(earlier);
    return earlier != later && scope_.voice(earlier) == scope_.voice(later) &&
           pause >= absl::ZeroDuration() && pause <= kLongestSplit + scope_.duration(earlier);
  }

  std::optional<Finding> Joined(std::vector<Finding> pieces) const {
    if (pieces.empty()) return std::nullopt;
    if (pieces.size() == 1) return std::move(pieces[0]);
    for (size_t i = 1; i < pieces.size(); ++i) {
      if (!RunsOn(pieces[i - 1].row, pieces[i].row)) return std::nullopt;
    }
    const std::string text = absl::StrJoin(
        pieces, " ", [](std::string* out, const Finding& piece) { out->append(piece.text); });
    Finding whole =
        WorkedOut(FindingOfWords(text, pieces[0].row), v1::REDUCTION_UNSPECIFIED, pieces);
    whole.operands.clear();
    const auto dated = std::ranges::find_if(
        pieces, [](const Finding& piece) { return absl::StrContains(piece.normalized, '-'); });
    whole.normalized = dated != pieces.end() ? dated->normalized : Normalized(text);
    return whole;
  }

  std::optional<Finding> Winner(v1::Reduction reduction, std::vector<Finding> pairs) const {
    if (pairs.size() < 4 || pairs.size() % 2 != 0) return std::nullopt;
    std::vector<Finding> measures;
    for (size_t i = 1; i < pairs.size(); i += 2) measures.push_back(pairs[i]);
    const std::optional<size_t> best = Pick(scope_, reduction, measures);
    if (!best) return std::nullopt;
    Finding winner = pairs[2 * *best];
    winner.aside = measures[*best].text;
    return WorkedOut(std::move(winner), reduction, std::move(pairs));
  }

  Finding FindingOf(const Operand& operand) const {
    if (operand.kind == Operand::Kind::kNow) return {};
    const Row row = rows_[operand.turn];
    Finding finding = Bare(operand, passage_.turns[operand.turn], row);
    finding.evidence = {{row, operand.turn < form_.cited.size() ? form_.cited[operand.turn] : 1}};
    // The recogniser's confidence is that of one token, and a value has about two.
    if (!scope_.text_supplied(row)) {
      const float heard = std::min(1.0F, scope_.text_confidence(row) / kSurelyHeard);
      finding.confidence = heard * heard;
    }
    return finding;
  }

  Finding Bare(const Operand& operand, const Excerpt& turn, Row row) const {
    const auto verdict = [&](const std::string& word) {
      return Finding{.text = word, .keys = {word}, .row = row, .form = Finding::Form::kVerdict};
    };
    switch (operand.kind) {
      case Operand::Kind::kWords:
        return Worded(turn, operand.words, row);
      case Operand::Kind::kSpeaker:
        return Named(row);
      case Operand::Kind::kLabel:
        return FindingOfWords(turn.labels[operand.label], row);
      case Operand::Kind::kSaid: {
        const absl::CivilMinute minute = absl::ToCivilMinute(turn.time, scope_.zone());
        Finding said = FindingOfDay(absl::CivilDay(minute), row);
        said.text = absl::StrFormat("%s at %d:%02d", SayDay(absl::CivilDay(minute), today_),
                                    minute.hour(), minute.minute());
        return said;
      }
      case Operand::Kind::kYes:
        return verdict("yes");
      case Operand::Kind::kNo:
        return verdict("no");
      case Operand::Kind::kCancelled:
        return verdict("cancelled");
      case Operand::Kind::kNothing:
        return verdict("nothing");
      default:
        return {.text = KeptText(turn), .row = row, .form = Finding::Form::kQuote};
    }
  }

  Finding Named(Row row) const {
    if (scope_.reader().Role(row) == stored::ROLE_ASSISTANT)
      return FindingOfWords("assistant", row);
    const std::string_view name = scope_.NameOf(scope_.reader().Person(row));
    return FindingOfWords(name.empty() ? kUnknownSpeaker : name, row);
  }

  Finding Worded(const Excerpt& turn, Stretch words, Row row) const {
    const std::string_view text = turn.text;
    // Part of a number is another number.
    const std::vector<Word> all = SplitWords(text);
    for (size_t at = 0; at < all.size(); ++at) {
      const std::optional<Number> number = ParseNumber(all, at);
      if (!number) continue;
      const Stretch whole{all[at].begin, all[at + number->length - 1].end};
      at += number->length - 1;
      if (whole.end <= words.begin || whole.begin >= words.end) continue;
      words = {std::min(words.begin, whole.begin), std::max(words.end, whole.end)};
    }
    const std::string_view written = text.substr(words.begin, words.end - words.begin);
    if (IsOneOf(absl::AsciiStrToLower(written), "i me myself i'm i've i'll")) return Named(row);
    std::string said;
    std::string day;
    int from = words.begin;
    for (const DateMention& date : scope_.DatesIn(row)) {
      if (date.end <= words.begin || date.begin >= words.end) continue;
      // A length of time may be the whole answer: `two weeks` of `in two weeks`.
      if (type_ == v1::Projection::VALUE_TYPE_NUMBER && ParseNumber(SplitWords(written), 0) &&
          (date.begin < words.begin || date.end > words.end)) {
        continue;
      }
      if (day.empty() && date.form != DateMention::Form::kWeekly) {
        day = absl::FormatCivilTime(date.first);
      }
      const std::string dated =
          Redated(date, text.substr(date.begin, date.end - date.begin), today_);
      if (dated.empty()) continue;
      absl::StrAppend(&said, text.substr(from, std::max(0, date.begin - from)), dated);
      from = std::min(date.end, words.end);
    }
    Finding finding = FindingOfWords(absl::StrCat(said, text.substr(from, words.end - from)), row);
    finding.normalized = day.empty() ? Normalized(written) : day;
    return finding;
  }

  // For words that hold one number or time of day.
  std::string Normalized(std::string_view words) const {
    const std::vector<Quantity> quantities = FindQuantities(words);
    if (quantities.size() != 1) return "";
    const Quantity& one = quantities[0];
    const bool timed =
        type_ == v1::Projection::VALUE_TYPE_CLOCK || type_ == v1::Projection::VALUE_TYPE_WHEN;
    return !one.clock.empty() && (one.surely_clock || timed) ? one.clock : one.digits;
  }

  const Scope& scope_;
  const Passage& passage_;
  const ShortForm& form_;
  const absl::CivilDay today_;
  const ValueType type_;
  // For each turn of the passage.
  std::vector<Row> rows_;
};

}  // namespace

Outcome Interpret(const Scope& scope, const Passage& passage, const ShortForm& form) {
  return Interpreter(scope, passage, form).Run();
}

}  // namespace earwitness
