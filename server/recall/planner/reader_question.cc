#include "server/recall/planner/reader_question.h"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "server/english/words.h"

namespace earwitness::planner {
namespace {

using Words = std::vector<TaggedWord>;

constexpr std::string_view kAsking = "what which where when who whose whom why how";
constexpr std::string_view kDeterminers = "the a an my our your his her their";
constexpr std::string_view kReporting = "say said tell told reckon think would";
constexpr std::string_view kOrderWords =
    "first last latest current previous old new original originally most recent recently finally";
constexpr std::string_view kPhraseOpeners =
    "the a that this these when while before after during as since until in at over from each "
    "every "
    "now right back again then so and or if prior according";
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

// Each turn states its value as the present one, so `what did the code use to be` asks what it is.
void MakePresent(Words& words) {
  const auto used = Find(words, "use used");
  const auto did = Find(words, "did");
  if (words.end() - used < 2 || used[1].text != "to" || did > used) return;
  const bool be = words.end() - used > 2 && used[2].text == "be";
  *did = Plain(be ? "is" : "does");
  words.erase(used, used + (be ? 3 : 2));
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
  const auto pronoun = Find(words, "it that");
  const bool has_next = words.end() - pronoun > 1;
  if (pronoun != words.end() && !(has_next && IsOneOf(pronoun[1].text, "we i you time"))) {
    *pronoun = Plain(ThingOf(topic));
    if (has_next && pronoun[1].text == "one") words.erase(pronoun + 1);
  } else if (words.size() == 1) {
    words.push_back(Plain(words[0].text == "who" ? std::string(topic) : "is " + ThingOf(topic)));
  } else if (IsOneOf(words.back().text, "is was are were for of to in on at")) {
    words.push_back(Plain(ThingOf(topic)));
  } else {
    words.push_back(Plain("for " + ThingOf(topic)));
  }
}

// Whether the word could belong in a plain question, and is no part of a cue.
bool IsPlain(const TaggedWord& word) {
  return word.part == Part::kMain && (word.slot == Slot::kNone || word.slot == Slot::kTopic ||
                                      word.slot == Slot::kSpeaker || word.slot == Slot::kOwner);
}

// The words of a clause that the heads chose. The reader does best with a whole sentence, so those
// between them stay too, unless they report speech, and so do those up to the next phrase.
Words ReadWords(absl::Span<const TaggedWord> clause) {
  Words words;
  Words gap;
  const auto fill = [&] {
    const auto of_order = [](const TaggedWord& word) { return IsOneOf(word.text, kOrderWords); };
    // The `time` of `last time` goes with it.
    if (gap.size() > 1 && gap.back().text == "time" && of_order(gap.end()[-2])) gap.pop_back();
    std::erase_if(gap, of_order);
    if (!words.empty()) words.insert(words.end(), gap.begin(), gap.end());
  };
  for (const TaggedWord& word : clause) {
    if (!word.read || word.part != Part::kMain) {
      gap.push_back(word);
      continue;
    }
    if (Find(gap, kReporting) != gap.end()) {
      words.erase(Find(words, "did"), words.end());
    } else if (std::ranges::all_of(gap, IsPlain)) {
      fill();
    }
    gap.clear();
    words.push_back(word);
  }
  const auto ends = [](const auto& word) {
    return !IsPlain(word) || IsOneOf(word.text, kPhraseOpeners);
  };
  gap.erase(std::ranges::find_if(gap, ends), gap.end());
  fill();
  return words;
}

// The words to be read, from the clause that asks: the last that holds an asking word. Where that
// word stands alone, or there is none, they come from every clause.
Words AskingWords(const Reading& reading) {
  std::vector<Words> clauses(1);
  for (const TaggedWord& word : reading.words) {
    if (IsStop(word)) {
      clauses.emplace_back();
    } else {
      clauses.back().push_back(word);
      if (IsOneOf(word.text, "everywhere whereabouts"))
        clauses.back().back().text = clauses.back().back().written = "where";
    }
  }
  Words all;
  for (const Words& clause : std::views::reverse(clauses)) {
    Words words = ReadWords(clause);
    if (const auto asking = Find(words, kAsking); words.end() - asking > 1) {
      return {asking, words.end()};
    }
    all.insert(all.begin(), words.begin(), words.end());
  }
  return all;
}

}  // namespace

std::string ReaderQuestion(const Reading& reading, std::string_view topic) {
  Words words = AskingWords(reading);
  // A clause of time that follows the topic is the plan's business.
  const auto thing = std::ranges::find(words, Slot::kTopic, &TaggedWord::slot);
  const auto of_time = [](const TaggedWord& word) {
    return IsOneOf(word.text, "before when while");
  };
  if (Find(words, kAsking) < thing)
    words.erase(std::find_if(thing, words.end(), of_time), words.end());
  while (words.size() > 1 && IsOneOf(words.back().text, "when while and or the")) words.pop_back();
  // Which of two dates is earlier is asked of each alone.
  if (reading.field == "date" && IsOneOf(reading.reduction, "earlier later")) words.clear();
  // `Is it still on the same day` holds no question to read by.
  if (IsOneOf(reading.reduction, "same different")) {
    const auto same = std::ranges::find(reading.words, "same", &TaggedWord::text);
    if (reading.words.end() - same > 1 && same[1].slot == Slot::kNone && !topic.empty() &&
        IsOneOf(same[1].text, "day night evening weekday date time")) {
      return absl::StrCat("What ", same[1].text == "time" ? "time" : "day", " is ", ThingOf(topic),
                          "?");
    }
    std::erase_if(words,
                  [](const TaggedWord& word) { return IsOneOf(word.text, "still same as"); });
    if (!words.empty() && IsOneOf(words.front().text, kCopulas)) words.erase(words.begin());
  }
  if (const auto asking = Find(words, kAsking); asking != words.end()) {
    std::rotate(words.begin(), asking, words.end());
  } else if (words.empty() || Opening(reading) != "What is") {
    return absl::StrCat(Opening(reading), " ", topic.empty() ? "it" : ThingOf(topic), "?");
  } else {
    // `The days that it has been on` asks `what days`.
    const bool plural = words.size() > 2 && words[0].text == "the" &&
                        IsOneOf(words[1].text, "days dates nights times places");
    if (plural) words.erase(words.begin());
    if (OpensNounPhrase(words.front())) words.insert(words.begin(), Plain("is"));
    words.insert(words.begin(), Plain("what"));
  }
  MakePresent(words);
  MakeDirect(words);
  NameTopic(topic, words);
  std::string question = Join(words) + "?";
  question[0] = absl::ascii_toupper(question[0]);
  return question;
}

}  // namespace earwitness::planner
