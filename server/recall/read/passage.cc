// Writes the built-in reader's prompt, as models/training/reader/examples.py does for its training,
// and traces what the reader writes back to the turns.

#include "server/recall/read/passage.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "models/text/reader.h"
#include "proto/support/status_macros.h"
#include "server/english/dates.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

// Turns further apart than this each get the day and the part of the day.
constexpr absl::Duration kPauseBetweenHeadings = absl::Minutes(10);
// A turn is read out if it is marked at least this share as surely as the surest.
constexpr float kQuotedShare = 0.25F;
// About half a minute of speech.
constexpr size_t kMostQuotedBytes = 540;

// For the symbols from `kSum` on.
constexpr std::array kReductionOfSymbol = {
    v1::REDUCTION_SUM,      v1::REDUCTION_DIFFERENCE,   v1::REDUCTION_PRODUCT,
    v1::REDUCTION_QUOTIENT, v1::REDUCTION_MEAN,         v1::REDUCTION_PERCENT,
    v1::REDUCTION_COUNT,    v1::REDUCTION_TIME_BETWEEN, v1::REDUCTION_LEAST,
    v1::REDUCTION_GREATEST, v1::REDUCTION_EARLIER,      v1::REDUCTION_LATER};
// For those from `kYes` to `kNow`.
constexpr std::array kKindOfSymbol = {Operand::Kind::kYes,       Operand::Kind::kNo,
                                      Operand::Kind::kCancelled, Operand::Kind::kNothing,
                                      Operand::Kind::kQuote,     Operand::Kind::kNow};

std::string_view PartOfDay(int hour) {
  if (hour < 4 || hour >= 21) return "night";
  if (hour < 12) return "morning";
  return hour < 17 ? "afternoon" : "evening";
}

// Grows `words` to whole words of `text`, short of a possessive, and drops the signs around them.
Stretch WholeWords(std::string_view text, Stretch words) {
  const auto loose = [&](int at) {
    return std::string_view(" \n,.;:!?").find(text[at]) != text.npos;
  };
  while (words.begin < words.end && loose(words.begin)) ++words.begin;
  while (words.begin < words.end && loose(words.end - 1)) --words.end;
  for (const Word& word : SplitWords(text)) {
    if (word.begin >= words.end || word.end <= words.begin) continue;
    words.begin = std::min(words.begin, word.begin);
    const std::string_view rest = text.substr(words.end, std::max(0, word.end - words.end));
    if (rest != "'s" && rest != "’s") words.end += static_cast<int>(rest.size());
  }
  return words;
}

class PassageReading {
 public:
  explicit PassageReading(const Passage& passage) : passage_(passage) {
    const absl::CivilDay today = absl::ToCivilDay(passage.now, passage.zone);
    size_t heading = 0;
    for (size_t turn = 0; turn < passage.turns.size(); ++turn) {
      const absl::Time time = passage.turns[turn].time;
      if (turn == 0 || time - passage.turns[turn - 1].time > kPauseBetweenHeadings) {
        const absl::CivilHour hour = absl::ToCivilHour(time, passage.zone);
        const auto age = today - absl::CivilDay(hour);
        Add({"["});
        heading = Add({age == 0   ? "Today"
                       : age == 1 ? "Yesterday"
                                  : SayDay(absl::CivilDay(hour), today)});
        const std::string weekday =
            age == 0 || age == 1 ? WeekdayName(absl::CivilDay(hour)) + " " : "";
        Add({absl::StrCat(weekday, PartOfDay(hour.hour()), "]")});
      }
      AddTurn(turn, heading);
    }
    Add({absl::StrCat("Today is ", SayDay(today, today), ".")});
    if (!passage.earlier_question.empty()) {
      Add({absl::StrCat("Earlier question: ", passage.earlier_question, " Answer: ",
                        passage.earlier_answer.empty() ? "unknown" : passage.earlier_answer, ".")});
    }
    Add({absl::StrCat("Question from ", passage.asker.empty() ? "someone" : passage.asker, ": ",
                      passage.question)});
  }

  absl::StatusOr<ShortForm> Run(const Reader& reader) && {
    ASSIGN_OR_RETURN(const Reader::Reading reading, reader.Read(prompt_));
    form_ = {.none = reading.none, .roughly = reading.roughly};
    for (const Reader::Marks& marks : reading.marks) {
      form_.cited.push_back(marks.cited);
      form_.needed.push_back(marks.needed);
    }
    if (!reading.items.empty() && !Parse(reading.items)) form_.parts.clear();
    return std::move(form_);
  }

 private:
  using Mark = Reader::Symbol;

  size_t Add(Reader::Piece piece) {
    prompt_.push_back(std::move(piece));
    meanings_.emplace_back();
    return prompt_.size() - 1;
  }

  void Means(size_t piece, const Operand& operand) {
    if (!passage_.turns[operand.turn].eligible) return;
    prompt_[piece].copyable = true;
    meanings_[piece].push_back(operand);
  }

  void AddTurn(size_t turn, size_t heading) {
    const Excerpt& excerpt = passage_.turns[turn];
    const auto add = [&](std::string text) {
      return Add({std::move(text), static_cast<int>(turn)});
    };
    if (passage_.timed) Means(heading, {Operand::Kind::kSaid, turn});
    Means(add(excerpt.speaker), {Operand::Kind::kSpeaker, turn});
    if (excerpt.by_asker) add("(me)");
    for (size_t label = 0; label < excerpt.labels.size(); ++label) {
      Means(add(absl::AsciiStrToLower(excerpt.labels[label])),
            {.kind = Operand::Kind::kLabel, .turn = turn, .label = label});
    }
    add("said:");
    for (const Stretch& kept : excerpt.kept) {
      Means(add(excerpt.text.substr(kept.begin, kept.end - kept.begin)),
            {Operand::Kind::kWords, turn, kept});
    }
  }

  // False if the items are no answer.
  bool Parse(absl::Span<const Reader::Item> items) {
    AnswerPart* part = &form_.parts.emplace_back();
    bool replaced = false;
    for (const Reader::Item& item : items) {
      if (item.symbol == Mark::kNone) return false;
      if (item.symbol == Mark::kQuote) return Quote();
      if (item.symbol >= Mark::kSum) {
        if (!part->operands.empty() || part->reduction != v1::REDUCTION_UNSPECIFIED) return false;
        part->reduction = kReductionOfSymbol[Offset(*item.symbol, Mark::kSum)];
      } else if (item.symbol && item.symbol <= Mark::kJoin) {
        replaced = item.symbol == Mark::kReplaced;
        if (item.symbol == Mark::kNext) part = &form_.parts.emplace_back();
      } else if (const std::optional<Operand> operand = Trace(item, replaced); replaced) {
        part->replaced = operand;
      } else if (operand) {
        part->operands.push_back(*operand);
      } else {
        return false;
      }
    }
    return true;
  }

  static size_t Offset(Mark symbol, Mark first) {
    return static_cast<size_t>(symbol) - static_cast<size_t>(first);
  }

  // The same words may stand in several turns. It takes the surest that the answer has not used.
  std::optional<Operand> Trace(const Reader::Item& item, bool replaced) const {
    std::vector<Operand> options;
    for (size_t turn = 0; item.symbol && turn < passage_.turns.size(); ++turn) {
      if (!passage_.turns[turn].eligible) continue;
      options.push_back({kKindOfSymbol[Offset(*item.symbol, Mark::kYes)], turn});
    }
    for (const Reader::Place& place : item.places) {
      for (Operand operand : meanings_[place.piece]) {
        if (operand.kind == Operand::Kind::kWords) {
          const int start = operand.words.begin;
          operand.words = WholeWords(passage_.turns[operand.turn].text,
                                     {start + place.begin, start + place.end});
          if (operand.words.begin == operand.words.end) continue;
        } else if (place.begin > 0 || place.end < std::ssize(prompt_[place.piece].text)) {
          // Part of a heading or a name is a last resort.
          operand.words.end = 1;
        }
        options.push_back(operand);
      }
    }
    if (options.empty()) return std::nullopt;
    return std::ranges::max(options, {}, [&](const Operand& operand) {
      const bool partial = operand.kind != Operand::Kind::kWords && operand.words.end != 0;
      const bool used = std::ranges::count(form_.parts.back().operands, operand) > 0;
      const bool after = replaced && !form_.parts.back().operands.empty() &&
                         operand.turn > form_.parts.back().operands[0].turn;
      return std::tuple(!partial, !used && !after, form_.cited[operand.turn]);
    });
  }

  bool Quote() {
    std::vector<size_t> ranked(passage_.turns.size());
    std::iota(ranked.begin(), ranked.end(), 0);
    std::ranges::stable_sort(ranked, std::greater(),
                             [&](size_t turn) { return form_.cited[turn]; });
    form_.parts.clear();
    size_t bytes = 0;
    for (const size_t turn : ranked) {
      if (!passage_.turns[turn].eligible) continue;
      bytes += passage_.turns[turn].Bytes();
      if (!form_.parts.empty() &&
          (bytes > kMostQuotedBytes || form_.cited[turn] < kQuotedShare * form_.cited[ranked[0]]))
        break;
      form_.parts.push_back({.operands = {{Operand::Kind::kQuote, turn}}});
    }
    std::ranges::sort(form_.parts, {},
                      [](const AnswerPart& part) { return part.operands[0].turn; });
    return true;
  }

  const Passage& passage_;
  std::vector<Reader::Piece> prompt_;
  // For each piece: what a copy from it may stand for.
  std::vector<std::vector<Operand>> meanings_;
  ShortForm form_;
};

}  // namespace

absl::StatusOr<ShortForm> ReadPassage(const Reader& reader, const Passage& passage) {
  if (passage.turns.empty()) return ShortForm{.none = 1};
  return PassageReading(passage).Run(reader);
}

}  // namespace earwitness
