#include "server/recall/planner/reader_question.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/recall/language/words.h"

namespace earwitness::planner {
namespace {

using Words = std::vector<TaggedWord>;

constexpr std::string_view kAsking = "what which where whereabouts when who whose whom why how";
constexpr std::string_view kDeterminers = "the a an my our your his her their";
constexpr std::string_view kCopulas = "is was are were";
constexpr std::string_view kAuxiliaries = "is was are were 's do does did has have had will would";

TaggedWord Plain(std::string_view text) {
  return {.written = std::string(text), .text = std::string(text)};
}

Words::iterator Find(Words& words, std::string_view list) {
  return std::ranges::find_if(words, [&](const auto& word) { return IsOneOf(word.text, list); });
}

bool OpensNounPhrase(const TaggedWord& word) {
  return IsOneOf(word.text, kDeterminers) || !word.name.empty();
}

// How a question for this kind of value opens, when its own words are no guide.
std::string_view Opening(const Reading& reading) {
  if (reading.field == "doer") return "Who has";
  if (reading.field == "date" || reading.value_type == "when") return "When is";
  if (reading.value_type == "place") return "Where is";
  if (reading.value_type == "person") return "Who is";
  if (reading.value_type == "day") return "What day is";
  if (reading.value_type == "clock") return "What time is";
  return "What is";
}

// `where the ladder was` becomes `where was the ladder`, and `who to pay` becomes `who did pay`.
void MakeDirect(Words& words) {
  if (words.size() > 2 && IsOneOf(words.back().text, kCopulas) &&
      Find(words, kAuxiliaries) == words.end() - 1) {
    const auto subject = std::ranges::find_if(words, OpensNounPhrase);
    if (subject != words.end()) std::rotate(subject, words.end() - 1, words.end());
  }
  if (words.size() > 1 && words[0].text == "who" && words[1].text == "to") words[1] = Plain("did");
}

// The thing in a topic: `ladder` of `borrowed the ladder`.
std::string ThingOf(std::string_view topic) {
  size_t begin = 0;
  for (const Word& word : SplitWords(topic)) {
    if (IsOneOf(word.text, kDeterminers)) begin = word.end;
  }
  return absl::StrCat("the ", absl::StripAsciiWhitespace(topic.substr(begin)));
}

// The reader sees one turn, so `it` must be spelled out.
void NameTopic(std::string_view topic, Words& words) {
  const auto is_topic = [](const TaggedWord& word) { return word.slot == Slot::kTopic; };
  if (topic.empty() || std::ranges::any_of(words, is_topic)) return;
  if (const auto pronoun = Find(words, "it that"); pronoun != words.end()) {
    *pronoun = Plain(ThingOf(topic));
  } else if (words.size() == 1) {
    words.push_back(Plain(words[0].text == "who" ? std::string(topic) : "is " + ThingOf(topic)));
  } else if (IsOneOf(words.back().text, "is was are were for of to in on at")) {
    words.push_back(Plain(ThingOf(topic)));
  } else {
    words.push_back(Plain("for " + ThingOf(topic)));
  }
}

// The words to be read, from the clause that asks: the last that holds an asking word. Where that
// word stands alone, or there is none, they come from every clause.
Words AskingWords(const Reading& reading) {
  std::vector<Words> clauses(1);
  Words all;
  for (const TaggedWord& word : reading.words) {
    if (IsStop(word)) {
      clauses.emplace_back();
    } else if (word.read && word.part == Part::kMain) {
      clauses.back().push_back(word);
      all.push_back(word);
    }
  }
  for (Words& clause : std::views::reverse(clauses)) {
    if (clause.size() > 1 && Find(clause, kAsking) != clause.end()) return clause;
  }
  return all;
}

}  // namespace

std::string ReaderQuestion(const Reading& reading, std::string_view topic) {
  Words words = AskingWords(reading);
  while (words.size() > 1 && IsOneOf(words.back().text, "when while and or the")) words.pop_back();
  // Which of two dates is earlier is asked of each alone.
  if (reading.field == "date" && IsOneOf(reading.reduction, "earlier later")) words.clear();
  if (const auto asking = Find(words, kAsking); asking != words.end()) {
    std::rotate(words.begin(), asking, words.end());
  } else if (words.empty() || Opening(reading) != "What is") {
    return absl::StrCat(Opening(reading), " ", topic.empty() ? "it" : ThingOf(topic), "?");
  } else {
    if (OpensNounPhrase(words.front())) words.insert(words.begin(), Plain("is"));
    words.insert(words.begin(), Plain("what"));
  }
  MakeDirect(words);
  NameTopic(topic, words);
  std::string question = Join(words) + "?";
  question[0] = absl::ascii_toupper(question[0]);
  return question;
}

}  // namespace earwitness::planner
