#include "server/recall/planner/selection.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "proto/support/proto_time.h"
#include "server/delivery/delivery.h"
#include "server/english/dates.h"
#include "server/english/pronouns.h"
#include "server/english/words.h"
#include "server/recall/planner/time_phrase.h"
#include "server/sounds/sound_names.h"

namespace earwitness::planner {
namespace {

constexpr std::string_view kOtherPronouns =
    "he him his she her hers they them their we us our you your it someone somebody anyone";
constexpr std::string_view kFunctionWords =
    "the a an my our your his her their its that this these those of for to in on at with and or "
    "from by about it is was 's one whether";
// Words that join a time to the rest of the question, and may have gone untagged.
constexpr std::string_view kTimeLeads =
    "since starting before after until till from between in on of the";
constexpr std::string_view kTimeTails = "up to until till now onwards onward forward ago";
constexpr std::string_view kAbsence = "no not nobody none without own itself alone empty outside";
constexpr size_t kLongestDeliveryPhrase = 5;

bool IsTime(Slot slot) {
  return slot == Slot::kSaid || slot == Slot::kAbout || slot == Slot::kEither;
}

bool IsThing(Slot slot) { return slot == Slot::kTopic || slot == Slot::kSound; }

void AddOnce(std::string_view value, google::protobuf::RepeatedPtrField<std::string>& list) {
  if (std::ranges::find(list, value) == list.end()) list.Add(std::string(value));
}

class SelectionBuilder {
 public:
  SelectionBuilder(const Reading& reading, Part part, const QuestionContext& context)
      : reading_(reading), context_(context) {
    for (const TaggedWord& word : reading.words) {
      if (word.part == part) words_.push_back(word);
    }
  }

  v1::Selection Build() {
    MendSlots();
    for (size_t begin = 0, end = 0; begin < words_.size(); begin = end) {
      const Slot slot = words_[begin].slot;
      while (end < words_.size() &&
             (words_[end].slot == slot || (IsTime(slot) && IsTime(words_[end].slot)))) {
        ++end;
      }
      Add(slot, begin, end);
    }
    AddSounds();
    AddVisitor();
    SettleOwner();
    SetTopic();
    return selection_;
  }

 private:
  absl::Span<TaggedWord> Words(size_t begin, size_t end) {
    return absl::MakeSpan(words_).subspan(begin, end - begin);
  }

  std::string_view At(size_t at) const {
    return at < words_.size() ? std::string_view(words_[at].text) : "";
  }

  // Settles what the words around a word make plain, and the network sometimes misses.
  void MendSlots() {
    bool spoken_of = false;
    for (size_t at = 1; at < words_.size(); ++at) {
      TaggedWord& word = words_[at];
      TaggedWord& before = words_[at - 1];
      // In `who asked whether cats meow`, no cat was heard.
      spoken_of = IsOneOf(before.text, "whether why about") || (spoken_of && IsThing(before.slot));
      if (spoken_of && word.slot == Slot::kSound && reading_.field == "speaker") {
        word.slot = Slot::kTopic;
      }
      // The end of `school drop-off`.
      if (before.slot == Slot::kTopic && word.slot == Slot::kNone &&
          absl::StrContains(word.text, '-') && !word.text.ends_with("-wise")) {
        word.slot = Slot::kTopic;
      }
      // `Before I took it on` keeps the topic of the question.
      if (word.part >= Part::kBefore && word.text == "it" && before.slot == Slot::kTopic &&
          at >= 2 && words_[at - 2].slot == Slot::kSpeaker) {
        before.slot = word.slot = Slot::kNone;
      }
    }
  }

  void Add(Slot slot, size_t begin, size_t end) {
    if (slot == Slot::kSpeaker || slot == Slot::kOwner) {
      for (TaggedWord& word : Words(begin, end)) AddPerson(word);
    } else if (slot == Slot::kDelivery) {
      AddDelivery(begin, end);
    } else if (IsTime(slot)) {
      AddTime(slot, begin, end);
    } else if (slot == Slot::kSilent) {
      const auto denies = [](const TaggedWord& word) { return IsOneOf(word.text, kAbsence); };
      if (std::ranges::any_of(words_, denies)) selection_.set_speech(v1::Selection::SPEECH_ABSENT);
    } else if (slot == Slot::kAssistant || slot == Slot::kMedia) {
      selection_.clear_roles();
      selection_.add_roles(slot == Slot::kMedia ? v1::ROLE_MEDIA : v1::ROLE_ASSISTANT);
    }
  }

  bool NamesKnownSpeaker() const {
    return std::ranges::any_of(words_, [](const TaggedWord& word) {
      return word.slot == Slot::kSpeaker && !word.name.empty();
    });
  }

  bool IsCased() const {
    return std::ranges::any_of(reading_.words, [](const TaggedWord& word) {
      return absl::ascii_isupper(word.written[0]);
    });
  }

  void AddPerson(TaggedWord& word) {
    std::string person = IsFirstPersonSingular(word.text) ? "me" : word.name;
    if (person.empty()) {
      if (IsStop(word) || word.text.starts_with('\'') || IsOneOf(word.text, kOtherPronouns) ||
          IsOneOf(word.text, kFunctionWords)) {
        return;
      }
      // Someone who never spoke here can still be spoken of, and `the Hoover` is nobody.
      // Nor is a plain word, where a known person is the speaker.
      const bool spare = absl::ascii_islower(word.written[0]) && NamesKnownSpeaker() && IsCased();
      // As in `before it went to Mick`.
      const bool landmark =
          word.part >= Part::kBefore || (word.part != Part::kMain && reading_.field == "speaker" &&
                                         IsOneOf(reading_.reduction, "same different"));
      if (word.slot == Slot::kOwner || spare || landmark ||
          (&word != words_.data() && (&word - 1)->text == "the")) {
        word.slot = Slot::kTopic;
        return;
      }
      person = word.written;
    }
    if (word.slot == Slot::kSpeaker) {
      AddOnce(person, *selection_.mutable_speakers());
    } else if (selection_.owner().empty()) {
      selection_.set_owner(person);
    }
  }

  // Takes the longest phrase for a delivery that touches the tagged words.
  void AddDelivery(size_t begin, size_t end) {
    for (size_t length = std::min(kLongestDeliveryPhrase, words_.size()); length > 0; --length) {
      const size_t first = begin + 1 > length ? begin + 1 - length : 0;
      for (size_t at = first; at < end && at + length <= words_.size(); ++at) {
        const std::string phrase = absl::AsciiStrToLower(Join(Words(at, at + length)));
        const DeliveryMeaning meaning = MeaningOfDeliveryWord(phrase);
        if (meaning.kind == DeliveryMeaning::kNone) continue;
        AddOnce(meaning.labels.size() == 1 ? meaning.labels[0] : phrase,
                *selection_.mutable_delivery());
        return;
      }
    }
    // Any other word is a slip of the network, unless a client has supplied it as a label.
    const std::string phrase = absl::AsciiStrToLower(Join(Words(begin, end)));
    const auto is_label = [&](const std::string& label) {
      return absl::EqualsIgnoreCase(label, phrase);
    };
    if (std::ranges::any_of(context_.deliveries, is_label))
      AddOnce(phrase, *selection_.mutable_delivery());
  }

  void AddTime(Slot slot, size_t begin, size_t end) {
    size_t first = begin;
    while (first > 0 && IsOneOf(words_[first - 1].text, kTimeLeads)) --first;
    size_t last = end;
    while (last < words_.size() && IsOneOf(words_[last].text, kTimeTails)) ++last;
    // The `on` of `from May on`, but not of `from May on the subject of bins`.
    if (At(last) == "on" && !IsOneOf(At(last + 1), "the a my our")) ++last;
    const TimePhrase phrase = ParseTimePhrase(Join(Words(first, last)), context_.now, context_.zone,
                                              slot == Slot::kAbout ? Lean::kFuture : Lean::kPast);
    if (phrase.empty()) {
      // Such as `at Easter`, which the talk may have named.
      for (size_t at = begin; at < end; ++at) {
        if (at > 0 && absl::ascii_isupper(words_[at].written[0])) words_[at].slot = Slot::kTopic;
      }
      return;
    }
    // Nothing has been said in the future.
    if (phrase.start > context_.now && reading_.reduction != "as_of") slot = Slot::kAbout;
    if (phrase.bounded()) {
      v1::TimeRange& range = slot == Slot::kSaid    ? *selection_.mutable_said()
                             : slot == Slot::kAbout ? *selection_.mutable_about()
                                                    : *selection_.mutable_said_or_about();
      if (phrase.start != absl::InfinitePast()) *range.mutable_start_time() = ToProto(phrase.start);
      if (phrase.end != absl::InfiniteFuture()) *range.mutable_end_time() = ToProto(phrase.end);
    }
    if (slot == Slot::kAbout) return;
    if (phrase.hours) {
      selection_.mutable_hours()->set_start_hour(phrase.hours->start);
      selection_.mutable_hours()->set_end_hour(phrase.hours->end);
    }
    for (const int weekday : phrase.weekdays) selection_.add_weekdays(weekday);
  }

  std::vector<TaggedWord> Tagged(Slot slot) const {
    std::vector<TaggedWord> tagged = words_;
    std::erase_if(tagged,
                  [&](const TaggedWord& word) { return word.slot != slot || IsStop(word); });
    return tagged;
  }

  void AddSounds() {
    const std::string phrase = Join(Tagged(Slot::kSound));
    if (phrase.empty()) return;
    for (const SoundMention& mention : FindSoundMentions(phrase, context_.sounds)) {
      AddOnce(mention.name, *selection_.mutable_sounds());
    }
    // Where the sound is what is asked for, a word for it that names none rules nothing out.
    if (!selection_.sounds().empty() || reading_.field == "sound") return;
    if (reading_.field != "value") {
      selection_.add_sounds(phrase);
      return;
    }
    // No record has such a label, but the words may still find the value.
    for (TaggedWord& word : words_) {
      if (word.slot == Slot::kSound) word.slot = Slot::kTopic;
    }
  }

  // A visitor's voice has no name. With nothing else to go by, the trade itself is the topic.
  void AddVisitor() {
    const std::vector<TaggedWord> visitor = Tagged(Slot::kVisitor);
    if (visitor.empty()) return;
    const auto named = std::ranges::find_if(context_.names, [&](const std::string& name) {
      return absl::AsciiStrToLower(name) == visitor.back().text;
    });
    if (named != context_.names.end()) {
      AddOnce(*named, *selection_.mutable_speakers());
    } else if (Tagged(Slot::kTopic).empty() &&
               !IsOneOf(visitor.back().text, "stranger visitor guest voice")) {
      for (TaggedWord& word : words_) {
        if (word.slot == Slot::kVisitor) word.slot = Slot::kTopic;
      }
    } else if (reading_.field != "value") {
      AddOnce("unknown", *selection_.mutable_speakers());
    }
  }

  // An owner would shut out what another named speaker said, or the very speaker who is asked for.
  void SettleOwner() {
    if (!selection_.speakers().empty() || reading_.field == "speaker") selection_.clear_owner();
  }

  void SetTopic() {
    const std::vector<TaggedWord> tagged = Tagged(Slot::kTopic);
    absl::Span<const TaggedWord> topic = tagged;
    const auto idle = [](const TaggedWord& word) {
      return IsOneOf(word.text, kFunctionWords) || IsOneOf(word.text, kOtherPronouns) ||
             IsFirstPersonSingular(word.text) || word.text.starts_with('\'');
    };
    while (!topic.empty() && idle(topic.front())) topic.remove_prefix(1);
    while (!topic.empty() && idle(topic.back())) topic.remove_suffix(1);
    // Alone, such a word says which occasion, and not what about.
    if (topic.size() == 1 && IsOneOf(topic[0].text, "first last latest")) return;
    selection_.set_topic(Join(topic));
  }

  const Reading& reading_;
  const QuestionContext& context_;
  std::vector<TaggedWord> words_;
  v1::Selection selection_;
};

}  // namespace

v1::Selection SelectionOf(const Reading& reading, Part part, const QuestionContext& context) {
  return SelectionBuilder(reading, part, context).Build();
}

bool TakeMoment(absl::Time now, v1::Plan& plan) {
  v1::Selection& select = *plan.mutable_select();
  if (!select.has_said() && !select.has_about() && !select.has_said_or_about()) return false;
  const v1::TimeRange& range = select.has_said()    ? select.said()
                               : select.has_about() ? select.about()
                                                    : select.said_or_about();
  const absl::Time moment = range.has_end_time() ? FromProto(range.end_time()) - absl::Seconds(1)
                                                 : FromProto(range.start_time());
  *plan.mutable_as_of_time() = ToProto(std::min(moment, now));
  plan.set_reduce(v1::REDUCTION_AS_OF);
  select.clear_said();
  select.clear_about();
  select.clear_said_or_about();
  return true;
}

}  // namespace earwitness::planner
