#include "server/ingest/hearing/spelling.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/english/rare_words.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

constexpr size_t kMostWordsRespelt = 3;

// What takes the place of `count` words.
struct Respelling {
  size_t count = 0;
  std::string text;
};

// The text between the word at `at` and the next, which is empty after the last.
std::string_view GapAfter(absl::Span<const std::string_view> words, size_t at) {
  if (at + 1 >= words.size()) return {};
  return {words[at].end(), words[at + 1].begin()};
}

bool RunsOn(absl::Span<const std::string_view> words, size_t at) {
  return GapAfter(words, at) == " " || GapAfter(words, at) == "-";
}

Respelling CloseUp(absl::Span<const std::string_view> words, size_t at) {
  if (!RunsOn(words, at)) return {};
  const std::string first = absl::AsciiStrToLower(words[at]);
  const std::string second = absl::AsciiStrToLower(words[at + 1]);
  bool closed = IsOneOf(first, "some any every") && IsOneOf(second, "body thing where");
  if (first == "to" && IsOneOf(second, "day night morrow")) {
    // Not in `from day to day` or `go to night school`.
    const bool span = at > 0 && IsOneOf(absl::AsciiStrToLower(words[at - 1]), "day night morning");
    closed =
        second == "morrow" || (!span && (GapAfter(words, at) == "-" || !RunsOn(words, at + 1)));
  }
  return closed ? Respelling{2, absl::StrCat(words[at], second)} : Respelling();
}

Respelling AsCorrected(absl::Span<const std::string_view> words, size_t at,
                       const SpaceSnapshot& snapshot, KnowsWord knows) {
  const auto made_up = [&](std::string_view word) {
    return IsUnknownWord(word, knows) && !snapshot.vocabulary.Has(word);
  };
  for (size_t count = 1; count <= kMostWordsRespelt; ++count) {
    const absl::Span<const std::string_view> span = words.subspan(at, count);
    if (std::ranges::any_of(span, made_up)) {
      const auto meant = snapshot.learned.meant.find(OutlineOf(span));
      if (meant != snapshot.learned.meant.end()) return {count, meant->second};
    }
    if (!RunsOn(words, at + count - 1)) break;
  }
  return {};
}

}  // namespace

std::string Respell(std::string_view heard, const SpaceSnapshot& snapshot,
                    const TextEncoder& dictionary) {
  const auto knows = [&](std::string_view word) { return dictionary.Knows(word); };
  const std::vector<std::string_view> words = PlainWords(heard);
  std::string text;
  auto copied = heard.begin();
  for (size_t at = 0; at < words.size();) {
    Respelling found = CloseUp(words, at);
    if (found.count == 0 && !snapshot.learned.meant.empty()) {
      found = AsCorrected(words, at, snapshot, knows);
    }
    if (found.count > 0) {
      text.append(copied, words[at].begin()).append(found.text);
      copied = words[at + found.count - 1].end();
    }
    at += std::max<size_t>(found.count, 1);
  }
  return text.append(copied, heard.end());
}

}  // namespace earwitness
