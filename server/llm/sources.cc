#include "server/llm/sources.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/english/numbers.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

bool Overlap(Stretch a, Stretch b) { return a.begin < b.end && b.begin < a.end; }

// Wherever the words of `copy` stand in `text`, in order. The last may have lost a possessive.
std::vector<Stretch> PlacesOfWords(std::string_view text, std::string_view copy) {
  const std::vector<Word> words = SplitWords(text);
  const std::vector<Word> copied = SplitWords(copy);
  std::vector<Stretch> places;
  for (size_t at = 0; !copied.empty() && at + copied.size() <= words.size(); ++at) {
    size_t same = 0;
    while (same < copied.size() && words[at + same].text == copied[same].text) ++same;
    const Word& last = words[at + copied.size() - 1];
    if (same == copied.size()) {
      places.push_back({words[at].begin, last.end});
    } else if (same + 1 == copied.size() && last.text == copied.back().text + "'s") {
      places.push_back({words[at].begin, last.begin + copied.back().end - copied.back().begin});
    }
  }
  return places;
}

// Wherever `text` states the number that is all of `copy`, as `forty pounds` does for `£40`.
std::vector<Stretch> PlacesOfNumber(std::string_view text, std::string_view copy) {
  const std::vector<Quantity> copied = FindQuantities(copy);
  if (copied.size() != 1 || copied[0].digits.empty() ||
      copied[0].end - copied[0].begin != std::ssize(copy)) {
    return {};
  }
  std::vector<Stretch> places;
  for (const Quantity& stated : FindQuantities(text)) {
    const std::string& unit = copied[0].unit;
    if (stated.digits == copied[0].digits &&
        (unit.empty() || stated.unit.empty() || unit == stated.unit || unit == "money")) {
      places.push_back({stated.begin, stated.end});
    }
  }
  return places;
}

// Grows `place` so that it cuts no number, as `forty` would `forty-two`, and keeps a number's sign.
Stretch WithWholeNumbers(std::string_view text, Stretch place) {
  const std::vector<Word> words = SplitWords(text);
  for (size_t at = 0; at < words.size();) {
    const std::optional<Number> number = ParseNumber(words, at);
    const size_t length = number ? number->length : 1;
    Stretch whole{words[at].begin, words[at + length - 1].end};
    if (number && Overlap(place, whole)) {
      const std::string_view before = text.substr(0, whole.begin);
      if (before == "-" || before.ends_with(" -")) --whole.begin;
      if (text.substr(whole.end).starts_with('%')) ++whole.end;
      place = {std::min(place.begin, whole.begin), std::max(place.end, whole.end)};
    }
    at += length;
  }
  return place;
}

bool WasSent(const Excerpt& turn, Stretch place) {
  int from = place.begin;
  for (const Stretch& kept : turn.kept) {
    if (kept.begin <= from) from = std::max(from, kept.end);
  }
  return from >= place.end;
}

}  // namespace

std::optional<Operand> TraceSource(const Passage& passage, size_t turn, std::string_view words,
                                   absl::Span<const Operand> taken) {
  if (turn >= passage.turns.size() || !passage.turns[turn].eligible) return std::nullopt;
  const Excerpt& excerpt = passage.turns[turn];
  words = absl::StripAsciiWhitespace(words);
  if (words == "@time" && passage.timed) return Operand{Operand::Kind::kSaid, turn};
  if (words == "@now") return Operand{Operand::Kind::kNow, turn};

  std::vector<Stretch> places = PlacesOfWords(excerpt.text, words);
  if (places.empty()) places = PlacesOfNumber(excerpt.text, words);
  for (const Stretch found : places) {
    const Stretch place = WithWholeNumbers(excerpt.text, found);
    if (WasSent(excerpt, found) && std::ranges::none_of(taken, [&](const Operand& other) {
          return other.turn == turn && Overlap(other.words, place);
        })) {
      return Operand{Operand::Kind::kWords, turn, place};
    }
  }
  if (absl::EqualsIgnoreCase(words, excerpt.speaker)) return Operand{Operand::Kind::kSpeaker, turn};
  for (size_t label = 0; label < excerpt.labels.size(); ++label) {
    if (absl::EqualsIgnoreCase(words, excerpt.labels[label])) {
      return Operand{.kind = Operand::Kind::kLabel, .turn = turn, .label = label};
    }
  }
  return std::nullopt;
}

}  // namespace earwitness
