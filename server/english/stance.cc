#include "server/english/stance.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/types/span.h"
#include "server/english/words.h"

namespace earwitness {
namespace {

using Words = absl::Span<const Word>;

constexpr std::string_view kFillers =
    "and so but oh well okay ok hey um uh er erm hmm also now right please just actually then";
constexpr std::string_view kQuestionWords =
    "who who's whose what what's when when's where where's why how how's which";
constexpr std::string_view kAuxiliaries =
    "is isn't are aren't am was wasn't were weren't do does doesn't did didn't has hasn't have "
    "haven't can can't could couldn't will won't would wouldn't should shouldn't shall";
constexpr std::string_view kSubjects =
    "i you we he she they it there the my our your his her their that this anybody anyone";

bool HasAny(Words words, std::string_view list) {
  return std::ranges::any_of(words, [&](const Word& word) { return IsOneOf(word.text, list); });
}

bool HasPair(Words words, std::string_view firsts, std::string_view seconds) {
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (IsOneOf(words[i].text, firsts) && IsOneOf(words[i + 1].text, seconds)) return true;
  }
  return false;
}

Words WithoutFillers(Words words) {
  while (words.size() > 1 && IsOneOf(words[0].text, kFillers)) words.remove_prefix(1);
  return words;
}

// `can you move it`, as against `can you tell me whether it moved`.
bool IsRequest(Words words) {
  if (!IsOneOf(At(words, 0), "can could will would") || !IsOneOf(At(words, 1), "you we i")) {
    return false;
  }
  return !HasAny(words, "if whether") && !HasPair(words, "me us check know", kQuestionWords);
}

// A transcript may lack its question mark.
bool OpensAsQuestion(Words words) {
  const std::string_view first = At(words, 0);
  if (IsOneOf(first, "when where")) return IsOneOf(At(words, 1), kAuxiliaries);
  if (IsOneOf(first, kQuestionWords)) return !IsOneOf(At(words, 1), "a an i we");
  if (IsOneOf(first, "do have")) return IsOneOf(At(words, 1), "i you we they");
  return IsOneOf(first, kAuxiliaries) && IsOneOf(At(words, 1), kSubjects);
}

bool IsGuess(Words words) {
  return IsOneOf(At(words, 0), "if suppose imagine maybe") ||
         HasAny(words, "might perhaps possibly probably wonder wondering hypothetically") ||
         HasPair(words, "not", "sure certain") || HasPair(words, "may could", "be have") ||
         HasPair(words, "i", "think reckon bet suspect wish") || HasPair(words, "we", "could") ||
         HasPair(words, "it's it is", "maybe") || HasPair(words, "thinking", "of about");
}

Stance Judge(Words all, bool question_mark) {
  const Words words = WithoutFillers(all);
  if (IsRequest(words)) return Stance::kClaim;
  if (question_mark || OpensAsQuestion(words)) return Stance::kQuestion;
  return IsGuess(words) ? Stance::kGuess : Stance::kClaim;
}

bool EndsSentence(Words words, size_t at) {
  const Word& word = words[at];
  if (word.stop == '.') return word.text.size() > 1 && !IsOneOf(word.text, "mr mrs ms dr st");
  return word.stop == '!' || word.stop == '?' || word.stop == ';';
}

}  // namespace

std::vector<Sentence> SplitSentences(std::string_view text) {
  const std::vector<Word> all = SplitWords(text);
  const Words words = all;
  std::vector<Sentence> sentences;
  size_t start = 0;
  for (size_t at = 0; at < words.size(); ++at) {
    const Words sentence = words.subspan(start, at + 1 - start);
    const Words rest = WithoutFillers(words.subspan(at + 1));
    // `isn't it?` after a comma makes a question of all before it.
    const bool tacked_on = words[at].stop == ',' && sentence.size() > 2 && OpensAsQuestion(rest) &&
                           (IsRequest(rest) || (rest.size() > 2 && rest[1].stop == 0));
    if (at + 1 < words.size() && !EndsSentence(words, at) && !tacked_on) continue;
    sentences.push_back(
        {words[start].begin, words[at].end, Judge(sentence, words[at].stop == '?')});
    start = at + 1;
  }
  return sentences;
}

bool HasClaim(std::string_view text) {
  return std::ranges::any_of(SplitSentences(text),
                             [](const Sentence& s) { return s.stance == Stance::kClaim; });
}

bool EndsInQuestion(std::string_view text) {
  if (absl::StripTrailingAsciiWhitespace(text).ends_with('?')) return true;
  const std::vector<Sentence> sentences = SplitSentences(text);
  return !sentences.empty() && sentences.back().stance == Stance::kQuestion;
}

bool RefersBack(std::string_view text) {
  const std::vector<Word> words = SplitWords(text);
  return HasAny(words,
                "it it's it'll its that that's them they they're those their he he's she she's him "
                "there instead another same") ||
         HasPair(words, "as", "well");
}

bool OpensAsReply(std::string_view text) {
  const std::vector<Word> words = SplitWords(text);
  return IsOneOf(At(words, 0),
                 "it it's they they're that's and also actually no nope yes yeah sorry wait never");
}

bool MarksChange(std::string_view text) {
  const std::vector<Word> words = SplitWords(text);
  return HasAny(
             words,
             "now instead actually move moved moving change changed switch switched shift shifted "
             "push pushed swap swapped rebooked reschedule rescheduled postponed update updated "
             "correction scratch meant new") ||
         HasPair(words, "make", "it that") || HasPair(words, "back", "to at in on") ||
         HasPair(words, "gone going went", "up down");
}

bool TellsOfPast(std::string_view text) {
  const std::vector<Word> words = SplitWords(text);
  return std::ranges::any_of(words, [](const Word& word) {
    return (word.text.size() > 4 && word.text.ends_with("ed") && !word.text.ends_with("eed")) ||
           IsOneOf(
               word.text,
               "was were had did went got saw came took gave made paid fed bought sold left met "
               "ran ate drank lost found won sent told broke fell been done i've we've since");
  });
}

}  // namespace earwitness
