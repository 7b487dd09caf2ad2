// Copies records out of a space for a reader.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "server/english/numbers.h"
#include "server/english/words.h"
#include "server/recall/read/passage.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

constexpr int kLongestExcerpt = 640;
// Text with no full stops is cut at about this length.
constexpr int kLongestSentence = 300;
// The speaker's name, and now and then the day.
constexpr size_t kExcerptOverhead = 30;
// A reader needs a name for an asker who has none.
constexpr std::string_view kNamelessAsker = "User";

// A space that knows at most one person is that person's, unless the asker has another name.
bool AssumesAsker(const Scope& scope) {
  const auto& voices = scope.index().voices();
  return voices.empty() ||
         (voices.size() == 1 && (!scope.stranger() || voices.begin()->second.name().empty()));
}

bool SaidByAsker(const Scope& scope, Row row) {
  if (scope.reader().Role(row) != stored::ROLE_PERSON) return false;
  return scope.asker() != 0 ? scope.voice(row) == scope.asker() : AssumesAsker(scope);
}

std::vector<Stretch> SentencesOf(std::string_view text) {
  std::vector<Stretch> sentences;
  const std::vector<Word> words = SplitWords(text);
  for (size_t i = 0; i < words.size(); ++i) {
    // `Dr.` and `3.` end no sentence.
    const bool closed = i > 0 && std::string_view(".!?").find(words[i - 1].stop) != text.npos &&
                        words[i - 1].text.size() > 3;
    if (i == 0 || closed || words[i].end - sentences.back().begin > kLongestSentence) {
      if (i > 0) sentences.back().end = words[i].begin;
      sentences.push_back({words[i].begin, static_cast<int>(text.size())});
    }
  }
  return sentences;
}

std::vector<Stretch> BestSentences(std::string_view text, std::string_view question) {
  if (text.size() <= kLongestExcerpt) return {{0, static_cast<int>(text.size())}};
  const std::vector<std::string> asked = Terms(question);
  const std::vector<Stretch> sentences = SentencesOf(text);
  std::vector<std::pair<float, size_t>> ranked;
  float before = 0;
  for (const auto& [begin, end] : sentences) {
    const std::string_view sentence = text.substr(begin, end - begin);
    const std::vector<std::string> terms = Terms(sentence);
    const auto shared = static_cast<float>(std::ranges::count_if(
        asked, [&](const std::string& term) { return absl::c_linear_search(terms, term); }));
    // An answer often follows the sentence that names its subject, and is often a number.
    const float worth = shared + 0.4F * before + (FindQuantities(sentence).empty() ? 0 : 0.5F);
    ranked.emplace_back(-worth, ranked.size());
    before = shared;
  }
  std::ranges::sort(ranked);
  std::vector<Stretch> kept;
  int room = kLongestExcerpt;
  for (const auto& [worth, index] : ranked) {
    const int bytes = sentences[index].end - sentences[index].begin;
    if (bytes > room) continue;
    room -= bytes;
    kept.push_back(sentences[index]);
  }
  std::ranges::sort(kept, {}, &Stretch::begin);
  return kept;
}

}  // namespace

size_t Excerpt::Bytes() const {
  size_t bytes = kExcerptOverhead;
  for (const auto& [begin, end] : kept) bytes += end - begin;
  return bytes;
}

Excerpt ExcerptOf(const Scope& scope, Row row, std::string_view question) {
  Excerpt excerpt{.id = scope.id(row),
                  .time = scope.capture_time(row),
                  .speaker = std::string(scope.NameOf(scope.reader().Person(row))),
                  .by_asker = SaidByAsker(scope, row),
                  .text = std::string(scope.text(row))};
  if (const stored::Role role = scope.reader().Role(row); role != stored::ROLE_PERSON) {
    excerpt.speaker = role == stored::ROLE_ASSISTANT ? "Assistant" : "Television";
  } else if (excerpt.speaker.empty()) {
    excerpt.speaker = excerpt.by_asker ? kNamelessAsker : "Someone";
  }
  if (const DeliveryLabelList delivery = scope.reader().Delivery(row); !delivery.empty()) {
    excerpt.labels.emplace_back(delivery[0].label);
  }
  if (const auto sounds = scope.sounds(row); !sounds.empty()) {
    excerpt.labels.push_back(
        scope.index().Name(std::ranges::max(sounds, {}, &SoundTag::score).label));
  }
  excerpt.kept = BestSentences(excerpt.text, question);
  return excerpt;
}

Row RowOf(const Scope& scope, const Excerpt& excerpt) {
  const Row row = scope.index().Find(excerpt.id);
  return row != kNoRow && scope.Usable(row) && scope.text(row) == excerpt.text ? row : kNoRow;
}

std::string KeptText(const Excerpt& excerpt) {
  std::string text;
  int from = 0;
  for (const auto& [begin, end] : excerpt.kept) {
    if (!text.empty() && begin > from) text += "… ";
    text += excerpt.text.substr(begin, end - begin);
    from = end;
  }
  return text;
}

Passage PassageFor(const Scope& scope, std::string_view question) {
  Passage passage{.question = std::string(question), .now = scope.now(), .zone = scope.zone()};
  const auto& voices = scope.index().voices();
  if (scope.asker() == 0 && !AssumesAsker(scope)) return passage;
  const bool sole = scope.asker() == 0 && !voices.empty();
  passage.asker = scope.NameOf(sole ? voices.begin()->first : scope.asker());
  if (passage.asker.empty()) passage.asker = kNamelessAsker;
  return passage;
}

}  // namespace earwitness
