#include "server/recall/planner/reading.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "models/text/text_encoder.h"
#include "proto/support/status_macros.h"
#include "re2/re2.h"
#include "server/english/words.h"
#include "server/recall/planner/heads.h"
#include "server/recall/planner/names.h"
#include "server/sounds/sound_names.h"

namespace earwitness::planner {
namespace {

using Vector = Heads::Vector;

// The heads saw these in place of the space's names, and of sounds with names of their own.
constexpr std::array<std::string_view, 4> kStandInNames = {"anna", "peter", "susan", "david"};
constexpr std::string_view kStandInSound = "buzzer";

// Twice the longest training question. A longer text is no question that the heads can read.
constexpr size_t kMaxWords = 120;
// A wrong kind of value rules out the right answer, so a doubtful one is left unsaid.
constexpr float kMinValueTypeChance = 0.8F;
// The reader minds a spare word less than a missing one.
constexpr float kMinReadChance = 0.15F;
// Likewise, a topic minds a spare word less than a lost noun or a sound that was never there.
constexpr float kMinTopicChance = 0.25F;
// With no topic at all, a plan would match whatever was said.
constexpr float kMinOnlyTopicChance = 0.08F;
// The factor on a reading that is in doubt. These five were set on the development households.
constexpr float kDoubted = 0.25F;

std::vector<TaggedWord> Split(std::string_view text) {
  // The same as WORD in training/markup.py.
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

// The words that the heads are shown.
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

// For each word, the mean of its tokens' vectors.
absl::StatusOr<std::vector<Vector>> Encode(const TextEncoder& encoder,
                                           absl::Span<const std::string> words) {
  std::string text;
  std::vector<size_t> ends;
  for (const std::string& word : words) {
    absl::StrAppend(&text, word, " ");
    ends.push_back(text.size());
  }
  ASSIGN_OR_RETURN(const TextEncoder::Encoding encoding, encoder.Encode(text));
  std::vector<Vector> vectors(words.size(), Vector(encoder.dimension()));
  std::vector<float> counts(words.size());
  for (const TextEncoder::TokenVector& token : encoding.tokens) {
    const size_t at = std::ranges::upper_bound(ends, token.begin) - ends.begin();
    Vector& mean = vectors[at];
    ++counts[at];
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += (token.vector[i] - mean[i]) / counts[at];
  }
  return vectors;
}

size_t Best(const Vector& chances) { return std::ranges::max_element(chances) - chances.begin(); }

// The chances of one head of a whole question.
class HeadChances {
 public:
  HeadChances(std::string_view head, absl::Span<const Vector> states)
      : classes_(Heads::Get().List(head)), chances_(Heads::Get().OfQuestion(head, states)) {}

  std::string_view best() const { return classes_[Best(chances_)]; }

  // The chance that it is any of `names`, which spaces divide.
  float Of(std::string_view names) const {
    float sum = 0;
    for (size_t i = 0; i < classes_.size(); ++i)
      sum += IsOneOf(classes_[i], names) ? chances_[i] : 0;
    return sum;
  }

  // The chance of `name`, or of a class that mostly gives the same answer.
  float OfLike(std::string_view name) const {
    for (const std::string_view alike :
         {"speaker doer", "time date", "one latest", "sequence changes", "previous penultimate"}) {
      if (IsOneOf(name, alike)) return Of(alike);
    }
    return Of(name);
  }

 private:
  absl::Span<const std::string_view> classes_;
  Vector chances_;
};

// How well a field and a reduction agree with the words' own tags, as a factor on their chance.
float Agreement(std::string_view field, std::string_view reduction,
                absl::Span<const TaggedWord> words) {
  const auto has = [&](Part part) {
    return std::ranges::any_of(words, [&](const TaggedWord& word) {
      return word.part == part && word.slot != Slot::kNone;
    });
  };
  const auto says = [&](std::string_view first, std::string_view second) {
    return std::ranges::adjacent_find(words, [&](const TaggedWord& a, const TaggedWord& b) {
             return a.slot == Slot::kNone && a.text == first && IsOneOf(b.text, second);
           }) != words.end();
  };
  // A plan for a question that has no answer finds no evidence, so a doubtful one is better
  // planned.
  const bool asks = IsOneOf(words.front().text, "who what where when which did");
  if (field == "unknowable" || (field == "none" && asks)) return kDoubted;
  const bool compares = IsOneOf(reduction, "same different more less earlier later");
  const bool counts = IsOneOf(reduction, "count distinct change_count");
  const bool current = field == "value" && IsOneOf(reduction, "one latest");
  const bool disagrees = (has(Part::kSideA) && has(Part::kSideB) && !compares) ||
                         (says("how", "many") && !counts && !IsOneOf(field, "value none")) ||
                         (says("before", "the it they that") && !has(Part::kBefore) && current);
  return disagrees ? kDoubted * kDoubted : 1;
}

// Takes the likeliest field and reduction that go together.
void Classify(absl::Span<const Vector> states, Reading& reading) {
  const HeadChances field("field", states);
  const HeadChances reduction("reduction", states);
  float best = 0;
  float all = 0;
  float agreeing = 0;
  for (const std::string_view text : Heads::Get().List("pairs")) {
    const std::pair<std::string_view, std::string_view> pair = absl::StrSplit(text, '/');
    const float alone = field.Of(pair.first) * reduction.Of(pair.second);
    const float chance = alone * Agreement(pair.first, pair.second, reading.words);
    all += alone;
    agreeing += chance;
    if (chance > best) {
      best = chance;
      reading.field = pair.first;
      reading.reduction = pair.second;
    }
  }
  const float gain = Agreement(reading.field, reading.reduction, reading.words) * all / agreeing;
  reading.confidence =
      std::min(1.0F, gain * field.OfLike(reading.field) * reduction.OfLike(reading.reduction));
  reading.unit = HeadChances("unit", states).best();
  const HeadChances type("value_type", states);
  if (type.Of(type.best()) >= kMinValueTypeChance) reading.value_type = type.best();
}

// Settles doubtful tags in the way that misleads least.
void Retag(absl::Span<const float> topic_chances, Reading& reading) {
  std::vector<TaggedWord>& words = reading.words;
  const bool bare = std::ranges::none_of(words, [](const TaggedWord& word) {
    return word.slot == Slot::kTopic || word.slot == Slot::kSound || word.slot == Slot::kDelivery;
  });
  for (size_t at = 0; at < words.size(); ++at) {
    TaggedWord& word = words[at];
    const bool untagged = word.slot == Slot::kNone;
    const bool spare = untagged && reading.field == "value" && !Heads::Get().Knows(word.text);
    if (((spare || word.slot == Slot::kSound) && topic_chances[at] >= kMinTopicChance) ||
        (bare && untagged && topic_chances[at] >= kMinOnlyTopicChance)) {
      word.slot = Slot::kTopic;
    }
    // To the heads, a name that the space does not know is like any rare word.
    if (word.slot == Slot::kTopic && at > 0 && at + 1 < words.size() &&
        absl::ascii_isupper(word.written[0]) && IsOneOf(words[at - 1].text, "did has") &&
        IsOneOf(words[at + 1].text, "say said ask asked tell told mention mentioned sound")) {
      word.slot = Slot::kSpeaker;
    }
  }
}

}  // namespace

absl::StatusOr<Reading> ReadQuestion(const TextEncoder& encoder, std::string_view question,
                                     const QuestionContext& context) {
  const Heads& heads = Heads::Get();
  if (const std::string_view id = heads.List("encoder").front(); encoder.model_id() != id) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the planner was trained on the text model %s, but the pack holds %s; use a pack with the "
        "first, train the planner again, or ask with a plan",
        id, encoder.model_id()));
  }
  Reading reading;
  std::vector<TaggedWord> words = Split(question);
  if (words.size() > kMaxWords || std::ranges::all_of(words, IsStop)) return reading;
  for (const std::string& name : context.names) MarkName(name, Split(name), words);
  if (context.transcribed) MarkMisheardNames(context.names, words);

  const std::vector<std::string> masked = Masked(words, context);
  ASSIGN_OR_RETURN(const std::vector<Vector> vectors, Encode(encoder, masked));
  const std::vector<Vector> states = heads.Run(masked, vectors);
  std::vector<float> topic_chances;
  for (size_t at = 0; at < words.size(); ++at) {
    const Vector slots = heads.OfWord("slot", states[at]);
    words[at].slot = static_cast<Slot>(Best(slots));
    words[at].part = static_cast<Part>(Best(heads.OfWord("part", states[at])));
    words[at].read = heads.OfWord("read", states[at])[1] >= kMinReadChance;
    topic_chances.push_back(slots[static_cast<size_t>(Slot::kTopic)]);
  }
  reading.words = std::move(words);
  Classify(states, reading);
  Retag(topic_chances, reading);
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
