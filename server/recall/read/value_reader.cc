#include "server/recall/read/value_reader.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "models/text/reader.h"
#include "proto/support/status_macros.h"
#include "server/english/numbers.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/recall/read/values.h"
#include "server/recall/select/relevance.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

using v1::Projection;

// A read costs about 0.15 ms for each byte of its passage, and as much as `kReadOverheadBytes`
// more. The budget of one call is about eight short exchanges.
constexpr int kReadBudgetBytes = 2100;
constexpr int kReadOverheadBytes = 80;
constexpr int kSpansPerRead = 60;
constexpr size_t kMaxPassageBytes = 500;

// The reader's margin at which half of its values are right, and the margin that adds one to the
// log odds, on tests/eval/histories. A value that has the form asked for needs less.
constexpr float kEvenMargin = -5;
constexpr float kEvenNumberMargin = -7;
constexpr float kEvenTimeOrPlaceMargin = -11;
constexpr float kMarginScale = 2.5F;
// What a span loses against the others for repeating the question, as `film night` does for `which
// film?`.
constexpr float kEchoPenalty = 7;
// People mostly ask to be reminded of numbers and days.
constexpr float kQuantityFavour = 2;
// A turn that takes a value back wins unless the reader likes it less than the first by this much.
constexpr float kCorrectionAllowance = 6;
// Spans longer than this are clauses and not values.
constexpr size_t kMaxValueWords = 6;

constexpr std::string_view kPlaceWords =
    "in inside into on at to under underneath behind beside by near above down outside";

struct Candidate {
  size_t turn = 0;
  Mention mention;
  float margin = 0;
  // What counts in choosing it, but not in how sure the choice is.
  float favour = 0;
};

// The turns as one text for the reader.
struct Passage {
  std::string text;
  std::vector<int> offsets;  // Of each turn's words.
};

Passage Join(const Scope& scope, absl::Span<const PassageTurn> turns) {
  Passage passage;
  for (const PassageTurn& turn : turns) {
    const std::string_view words = scope.text(turn.row);
    passage.offsets.push_back(static_cast<int>(passage.text.size()));
    const bool closed = words.empty() || std::string_view(".!?").find(words.back()) != words.npos;
    absl::StrAppend(&passage.text, words, closed ? " " : ". ");
  }
  return passage;
}

// Drops context from the ends until the reader can take the passage whole.
absl::Span<const PassageTurn> Fit(const Scope& scope, absl::Span<const PassageTurn> turns) {
  size_t bytes = 0;
  for (const PassageTurn& turn : turns) bytes += scope.text(turn.row).size();
  const auto worth = [](const PassageTurn& turn) { return turn.eligible ? -turn.penalty : -100; };
  while (turns.size() > 1 && (bytes > kMaxPassageBytes || !turns.back().eligible)) {
    const bool front = turns.back().eligible && worth(turns.front()) <= worth(turns.back());
    bytes -= scope.text((front ? turns.front() : turns.back()).row).size();
    turns = front ? turns.subspan(1) : turns.first(turns.size() - 1);
  }
  return turns;
}

bool InClaim(std::string_view text, int at) {
  return std::ranges::any_of(SplitSentences(text), [&](const Sentence& sentence) {
    return sentence.begin <= at && at < sentence.end && sentence.stance == Stance::kClaim;
  });
}

std::string WordBefore(std::string_view text, int at) {
  const std::vector<Word> words = SplitWords(text.substr(0, at));
  const auto last = std::ranges::find_if(words.rbegin(), words.rend(), [](const Word& word) {
    return !IsOneOf(word.text, "the a my our");
  });
  return last != words.rend() ? last->text : "";
}

// The question with `I` for the name of whoever speaks the passage, since that is what they say.
std::string InFirstPerson(const Scope& scope, std::string_view question,
                          absl::Span<const PassageTurn> turns) {
  const auto main = std::ranges::find_if(
      turns, [](const PassageTurn& turn) { return turn.eligible && turn.penalty == 0; });
  if (main == turns.end()) return std::string(question);
  for (const Word& word : SplitWords(question)) {
    if (scope.PeopleNamedIn(word.text) != std::vector{scope.voice(main->row)}) continue;
    return absl::StrCat(question.substr(0, word.begin), word.text.ends_with("'s") ? "my" : "I",
                        question.substr(word.end));
  }
  return std::string(question);
}

ValueType TypeOf(const ValueQuestion& question, std::string_view passage) {
  if (question.type != Projection::VALUE_TYPE_UNSPECIFIED) return question.type;
  const ValueType guess = GuessValueType(question.text);
  // These are mostly numbers, but may be words.
  const bool numeric = std::ranges::any_of(SplitWords(question.text), [](const Word& word) {
    return IsOneOf(word.text, "number numbers code codes pin price prices amount total");
  });
  const bool has_number =
      numeric && std::ranges::any_of(FindQuantities(passage),
                                     [](const Quantity& one) { return !one.surely_clock; });
  return guess == Projection::VALUE_TYPE_THING && has_number ? Projection::VALUE_TYPE_NUMBER
                                                             : guess;
}

// One reading of one passage.
class Reading {
 public:
  Reading(const Scope& scope, const ValueQuestion& question, absl::Span<const PassageTurn> turns)
      : scope_(scope),
        question_(question),
        turns_(turns),
        passage_(Join(scope, turns)),
        type_(TypeOf(question, passage_.text)),
        asked_(Terms(absl::StrCat(question.text, " ", question.topic))) {
    for (size_t turn = 0; turn < turns.size() && IsQuantified(type_); ++turn) {
      if (!turns[turn].eligible) continue;
      for (Mention& mention : FindMentions(scope, turns[turn].row, type_)) {
        if (MayAnswer(turn, mention.begin)) candidates_.push_back({turn, std::move(mention)});
      }
    }
  }

  const std::string& text() const { return passage_.text; }
  bool Hopeless() const {
    return IsQuantified(type_) ? candidates_.empty()
                               : std::ranges::none_of(turns_, &PassageTurn::eligible);
  }

  std::vector<Finding> Choose(absl::Span<const Reader::Span> spans) {
    if (spans.empty()) return {};
    if (IsQuantified(type_)) {
      for (Candidate& candidate : candidates_) candidate.margin = MarginOf(candidate, spans);
    } else {
      for (const Reader::Span& span : spans) AddSpan(span);
    }
    if (candidates_.empty()) return {};
    const Candidate* best = &*std::ranges::max_element(
        candidates_, {}, [](const Candidate& one) { return one.margin + one.favour; });
    const float margin = std::ranges::max(candidates_, {}, &Candidate::margin).margin;
    const float confidence = Chance((margin - EvenMargin(*best)) / kMarginScale);
    std::vector<Finding> findings;
    for (const Candidate* candidate : History(*best)) {
      findings.push_back(candidate->mention.finding);
      findings.back().confidence = confidence;
      findings.back().aside = TimeOfDay(*candidate);
    }
    return findings;
  }

 private:
  std::string_view TextOf(size_t turn) const { return scope_.text(turns_[turn].row); }

  float EvenMargin(const Candidate& candidate) const {
    if (type_ == Projection::VALUE_TYPE_NUMBER) return kEvenNumberMargin;
    if (IsQuantified(type_)) return kEvenTimeOrPlaceMargin;
    const std::string_view text = TextOf(candidate.turn);
    const std::string& value = candidate.mention.finding.text;
    const bool placed = IsOneOf(WordBefore(text, candidate.mention.begin), kPlaceWords) ||
                        IsOneOf(SplitWords(value).front().text, kPlaceWords);
    return type_ == Projection::VALUE_TYPE_PLACE && placed ? kEvenTimeOrPlaceMargin : kEvenMargin;
  }

  bool MayAnswer(size_t turn, int at) const {
    return (!question_.claims_only || InClaim(TextOf(turn), at)) &&
           WordBefore(TextOf(turn), at) != "not";
  }

  // That of the best span that overlaps the mention, less a little for each word beyond it.
  float MarginOf(const Candidate& candidate, absl::Span<const Reader::Span> spans) const {
    constexpr float kPerStrayByte = 0.05F;
    const int begin = passage_.offsets[candidate.turn] + candidate.mention.begin;
    const int end = passage_.offsets[candidate.turn] + candidate.mention.end;
    float margin = spans.back().margin - 1;
    for (const Reader::Span& span : spans) {
      if (span.begin >= end || span.end <= begin) continue;
      const int stray = std::max(0, begin - span.begin) + std::max(0, span.end - end);
      margin = std::max(margin, span.margin - kPerStrayByte * static_cast<float>(stray));
    }
    return margin - candidate.mention.penalty - turns_[candidate.turn].penalty;
  }

  void AddSpan(const Reader::Span& span) {
    const size_t turn =
        std::ranges::upper_bound(passage_.offsets, span.begin) - passage_.offsets.begin() - 1;
    const std::string_view text = TextOf(turn);
    const size_t begin = span.begin - passage_.offsets[turn];
    const size_t length = span.end - span.begin;
    if (!turns_[turn].eligible || begin + length > text.size() + 1) return;
    std::vector<Word> words = SplitWords(text.substr(begin, length));
    // A value ends where its clause does.
    const auto stop = std::ranges::find_if(words, [](const Word& word) { return word.stop != 0; });
    if (stop != words.end()) words.erase(stop + 1, words.end());
    while (!words.empty() && IsOneOf(words.back().text, "now instead today tonight again")) {
      words.pop_back();
    }
    if (words.empty() || words.size() > kMaxValueWords) return;
    const int from = static_cast<int>(begin) + words.front().begin;
    const int to = static_cast<int>(begin) + words.back().end;
    const std::string_view value = text.substr(from, to - from);
    const auto was_asked = [&](const std::string& term) {
      return std::ranges::find(asked_, term) != asked_.end();
    };
    const std::vector<std::string> terms = Terms(value);
    if (std::ranges::all_of(terms, was_asked) || !MayAnswer(turn, from)) return;
    const std::vector<std::string> following = Terms(text.substr(to));
    const bool possessive = value.ends_with("'s") || text.substr(to).starts_with("'s");
    const std::vector<std::string> preceding = Terms(WordBefore(text, from));
    float favour = 0;
    if (std::ranges::any_of(terms, was_asked) ||
        (possessive && !following.empty() && was_asked(following[0]))) {
      favour = -kEchoPenalty;
    } else if (!preceding.empty() && was_asked(preceding[0])) {
      favour = -kEchoPenalty / 2;
    }
    Mention mention{from, to, FindingOfWords(value, turns_[turn].row)};
    // A day or a number is compared as one, whatever type was asked for.
    for (const ValueType type : {Projection::VALUE_TYPE_NUMBER, Projection::VALUE_TYPE_DAY}) {
      for (Mention& exact : FindMentions(scope_, turns_[turn].row, type)) {
        if (exact.begin >= to || exact.end <= from) continue;
        const std::string rest =
            absl::StrCat(text.substr(from, std::max(0, exact.begin - from)), " ",
                         exact.end < to ? text.substr(exact.end, to - exact.end) : "");
        if (!Terms(rest).empty()) continue;
        if (type_ != Projection::VALUE_TYPE_THING) return;
        mention = std::move(exact);
        favour = kQuantityFavour;
      }
    }
    candidates_.push_back({turn, std::move(mention), span.margin - turns_[turn].penalty, favour});
  }

  const Candidate* BestIn(size_t turn, float floor) const {
    const Candidate* best = nullptr;
    for (const Candidate& candidate : candidates_) {
      if (candidate.turn == turn && candidate.margin >= floor &&
          (best == nullptr || candidate.margin > best->margin)) {
        best = &candidate;
      }
    }
    return best;
  }

  // `Move that to Friday` needs no help from the reader. A number may be of something else.
  float FloorOf(size_t turn, const Candidate& best) const {
    const bool plain =
        type_ != Projection::VALUE_TYPE_NUMBER && RefersBack(TextOf(std::max(turn, best.turn)));
    return plain ? -std::numeric_limits<float>::infinity() : best.margin - kCorrectionAllowance;
  }

  // The values that the passage gives one after another, of which `best` is one.
  std::vector<const Candidate*> History(const Candidate& best) const {
    std::vector<const Candidate*> history;
    if (!IsQuantified(type_)) return {&best};

    for (size_t turn = 0; turn < turns_.size(); ++turn) {
      const bool changes = MarksChange(TextOf(turn));
      const bool taken_back = turn < best.turn && MarksChange(TextOf(best.turn));
      if (turn != best.turn && !taken_back && !(turn > best.turn && changes)) continue;
      const Candidate* value = turn == best.turn ? &best : BestIn(turn, FloorOf(turn, best));
      if (value == nullptr || value->mention.penalty > best.mention.penalty + 1) continue;
      const auto [from, to] = FromAndTo(turn);
      if (changes && from != nullptr && (value == from || value == to)) {
        history.push_back(from);
        value = to;
      }
      history.push_back(value);
    }
    return history;
  }

  // The two values of `from Tuesday to Friday` or `Friday instead of Tuesday`, or nulls.
  std::pair<const Candidate*, const Candidate*> FromAndTo(size_t turn) const {
    const std::string_view text = TextOf(turn);
    for (size_t i = 0; i + 1 < candidates_.size(); ++i) {
      const Candidate& a = candidates_[i];
      const Candidate& b = candidates_[i + 1];
      if (a.turn != turn || b.turn != turn) continue;
      const std::string_view between = text.substr(a.mention.end, b.mention.begin - a.mention.end);
      if (between.find("instead of") != between.npos || between.find("from") != between.npos) {
        if (b.mention.penalty <= a.mention.penalty) return {&b, &a};
      } else if (IsOneOf(WordBefore(text, a.mention.begin), "from was") &&
                 IsOneOf(WordBefore(text, b.mention.begin), "to now it's")) {
        return {&a, &b};
      }
    }
    return {nullptr, nullptr};
  }

  // The time that goes with a day.
  std::string TimeOfDay(const Candidate& day) const {
    if (type_ != Projection::VALUE_TYPE_WHEN ||
        day.mention.finding.normalized.find(':') != std::string::npos) {
      return "";
    }
    for (const Candidate& other : candidates_) {
      if (other.turn == day.turn && WordBefore(TextOf(other.turn), other.mention.begin) == "at") {
        return absl::StrCat("at ", other.mention.finding.text);
      }
    }
    return "";
  }

  const Scope& scope_;
  const ValueQuestion& question_;
  const absl::Span<const PassageTurn> turns_;
  const Passage passage_;
  const ValueType type_;
  const std::vector<std::string> asked_;
  std::vector<Candidate> candidates_;
};

}  // namespace

absl::StatusOr<std::vector<Finding>> ValueReader::Read(const ValueQuestion& question,
                                                       absl::Span<const PassageTurn> passage) {
  Reading reading(scope_, question, Fit(scope_, passage));
  if (reading.Hopeless()) return std::vector<Finding>();
  if (bytes_read_ >= kReadBudgetBytes) {
    exhausted_ = true;
    return std::vector<Finding>();
  }
  bytes_read_ += kReadOverheadBytes + static_cast<int>(reading.text().size());
  ASSIGN_OR_RETURN(
      const std::vector<Reader::Span> spans,
      reader_.Read(InFirstPerson(scope_, question.text, passage), reading.text(), kSpansPerRead));
  return reading.Choose(spans);
}

}  // namespace earwitness
