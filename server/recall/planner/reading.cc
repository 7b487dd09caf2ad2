#include "server/recall/planner/reading.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "models/text/question_tagger.h"
#include "proto/support/status_macros.h"
#include "re2/re2.h"
#include "server/english/words.h"
#include "server/recall/planner/names.h"
#include "server/sounds/sound_names.h"

namespace earwitness::planner {
namespace {

// The network saw these in place of the space's names, and of sounds with names of their own.
constexpr std::array<std::string_view, 4> kStandInNames = {"anna", "peter", "susan", "david"};
constexpr std::string_view kStandInSound = "buzzer";

// Far more than the most words that the network reads.
constexpr size_t kMaxTextBytes = 4000;
// A wrong kind of value rules out the right answer, so a doubtful one is left unsaid.
constexpr float kMinValueTypeChance = 0.8F;
// The reader minds a spare word less than a missing one.
constexpr float kMinReadChance = 0.15F;

std::vector<TaggedWord> Split(std::string_view text) {
  // The same as WORD in models/training/planner/markup.py.
  static constexpr LazyRE2 kWord = {
      R"((?i)('(?:s|d|m|t|re|ve|ll)\b|[\pL\pN][\pL\pM\pN]*(?:[-:][\pL\pN]+)*|[,.?!;:]))"};
  const std::string plain = absl::StrReplaceAll(text, {{"’", "'"}, {"—", ","}, {"!", "."}});
  std::vector<TaggedWord> words;
  std::string_view rest = plain;
  for (std::string word; RE2::FindAndConsume(&rest, *kWord, &word);) {
    words.push_back({.written = word, .text = absl::AsciiStrToLower(word)});
  }
  return words;
}

// The words that the network is shown.
std::vector<std::string> Masked(absl::Span<const TaggedWord> words,
                                const QuestionContext& context) {
  std::vector<std::string_view> names;
  std::vector<std::string> masked;
  for (const TaggedWord& word : words) {
    if (word.name.empty()) {
      masked.push_back(word.text);
      continue;
    }
    const size_t index = std::ranges::find(names, word.name) - names.begin();
    if (index == names.size()) names.push_back(word.name);
    masked.emplace_back(kStandInNames[index % kStandInNames.size()]);
  }
  for (const std::string& sound : context.sounds) {
    const std::vector<TaggedWord> taught = Split(sound);
    const auto found = std::ranges::search(words, taught, {}, &TaggedWord::text, &TaggedWord::text);
    if (!found.empty() && FindSoundMentions(sound, {}).empty()) {
      masked[found.end() - words.begin() - 1] = kStandInSound;
    }
  }
  return masked;
}

size_t Best(const QuestionTagger::Chances& chances) {
  return std::ranges::max_element(chances) - chances.begin();
}

// Whether two fields, or two reductions, mostly give the same answer.
bool Alike(std::string_view a, std::string_view b) {
  constexpr std::array<std::string_view, 5> kAlike = {"speaker doer", "time date", "one latest",
                                                      "sequence changes", "previous penultimate"};
  return a == b || std::ranges::any_of(kAlike, [&](std::string_view pair) {
           return IsOneOf(a, pair) && IsOneOf(b, pair);
         });
}

void ChooseForm(absl::Span<const std::string> forms, const QuestionTagger::Tags& tags,
                Reading& reading) {
  using Form = std::pair<std::string_view, std::string_view>;
  const Form best = absl::StrSplit(forms[Best(tags.form)], ' ');
  reading.field = best.first;
  reading.reduction = best.second;
  for (size_t i = 0; i < forms.size(); ++i) {
    const Form form = absl::StrSplit(forms[i], ' ');
    if (Alike(form.first, best.first) && Alike(form.second, best.second)) {
      reading.confidence = std::min(1.0F, reading.confidence + tags.form[i]);
    }
  }
  // These heads have the classes of their enums, less the first. The defaults are left unsaid.
  const auto unit = static_cast<v1::Projection::Unit>(Best(tags.unit) + 1);
  if (unit != v1::Projection::UNIT_EXCHANGE) reading.unit = unit;
  const size_t type = Best(tags.value_type);
  if (type > 0 && tags.value_type[type] >= kMinValueTypeChance) {
    reading.value_type = static_cast<v1::Projection::ValueType>(type + 1);
  }
}

}  // namespace

float Reading::Chance(std::initializer_list<Purpose> any) const {
  float sum = 0;
  if (purposes.empty()) return sum;
  for (const Purpose purpose : any) sum += purposes[static_cast<size_t>(purpose)];
  return std::min(sum, 1.0F);
}

absl::StatusOr<Reading> ReadQuestion(const QuestionTagger& tagger, std::string_view text,
                                     const QuestionContext& context) {
  Reading reading;
  std::vector<TaggedWord> words = Split(text.substr(0, kMaxTextBytes));
  if (std::ranges::all_of(words, IsStop)) return reading;
  reading.cut_short = words.size() > QuestionTagger::kMaxWords || text.size() > kMaxTextBytes;
  words.resize(std::min(words.size(), QuestionTagger::kMaxWords));
  for (const std::string& name : context.names) MarkName(name, Split(name), words);
  if (context.transcribed) MarkMisheardNames(context.names, words);

  ASSIGN_OR_RETURN(QuestionTagger::Tags tags, tagger.Tag(Masked(words, context)));
  for (size_t at = 0; at < words.size(); ++at) {
    words[at].slot = static_cast<Slot>(Best(tags.words[at].slot));
    words[at].part = static_cast<Part>(Best(tags.words[at].part));
    words[at].read = tags.words[at].read >= kMinReadChance;
  }
  reading.words = std::move(words);
  ChooseForm(tagger.forms(), tags, reading);
  reading.purposes = std::move(tags.purpose);
  return reading;
}

bool IsStop(const TaggedWord& word) {
  return word.text.size() == 1 && absl::ascii_ispunct(word.text[0]);
}

std::string Join(absl::Span<const TaggedWord> words) {
  std::string text;
  for (const TaggedWord& word : words) {
    if (IsStop(word)) continue;
    absl::StrAppend(&text, text.empty() || word.text.starts_with('\'') ? "" : " ", word.written);
  }
  return text;
}

}  // namespace earwitness::planner
