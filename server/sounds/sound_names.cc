#include "server/sounds/sound_names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/support/word_splitter.h"
#include "server/sounds/sound_table.h"

namespace earwitness {
namespace {

struct StemmedWord {
  std::string stem;
  size_t begin = 0;
  size_t end = 0;
};

// Gives "snore", "snores", "snored" and "snoring" one form.
std::string NameStem(std::string_view word) {
  constexpr size_t kShortest = 3;
  std::string stem = absl::AsciiStrToLower(word);
  const auto strip = [&](std::string_view suffix) {
    const bool found = stem.ends_with(suffix) && stem.size() >= kShortest + suffix.size();
    if (found) stem.resize(stem.size() - suffix.size());
    return found;
  };
  if (!stem.ends_with("ss")) strip("s");
  const bool inflected = strip("ing") || strip("ed");
  const bool doubled = stem.size() > kShortest && stem.back() == stem[stem.size() - 2];
  if (inflected && doubled && absl::StrContains("bgmnpt", stem.back())) stem.pop_back();
  // The "e" tells "plane" from "plan" and "care" from "car", so short words keep it.
  if (stem.size() > kShortest + 2 || stem.ends_with("ie") || stem.ends_with("he")) strip("e");
  if (stem.ends_with('y')) stem.back() = 'i';
  return stem;
}

// Leaves out articles and possessives.
std::vector<StemmedWord> StemmedWords(std::string_view text) {
  std::vector<StemmedWord> words;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view written = TakeWord(rest, WordRule::kPlain);
    const size_t end = text.size() - rest.size();
    StemmedWord word = {NameStem(written), end - written.size(), end};
    if (word.stem.empty() || absl::StrContains(" a an the my our s ", " " + word.stem + " "))
      continue;
    words.push_back(std::move(word));
  }
  return words;
}

std::string Key(absl::Span<const StemmedWord> words) {
  std::string key;
  for (const StemmedWord& word : words) absl::StrAppend(&key, key.empty() ? "" : " ", word.stem);
  return key;
}

std::string Key(std::string_view text) { return Key(StemmedWords(text)); }

struct Name {
  const SoundKind* kind = nullptr;
  // False for a class name that is mostly an ordinary word, and so is no mention of a sound.
  bool telling = true;
};

const absl::flat_hash_map<std::string, Name>& Names() {
  static const absl::NoDestructor<absl::flat_hash_map<std::string, Name>> names([] {
    constexpr std::string_view kOrdinary =
        "|Run|Shuffle|Breaking|Pant|Stream|Tearing|Biting|Turkey|";
    absl::flat_hash_map<std::string, Name> all;
    for (const SoundKind& kind : SoundKinds()) all.emplace(Key(kind.label), Name{&kind});
    for (const SoundKind& kind : SoundKinds()) {
      const std::string list = absl::StrCat(kind.label, "|", kind.classes, "|", kind.names);
      for (const std::string_view name : absl::StrSplit(list, '|', absl::SkipEmpty())) {
        const Name entry = {&kind, !absl::StrContains(kOrdinary, absl::StrCat("|", name, "|"))};
        all.emplace(Key(name), entry);
        // A short word keeps its "e", which its "-ing" form drops, and the other way about.
        if (name.ends_with("ing")) all.emplace(Key(absl::StrCat(Key(name), "e")), entry);
        if (name.ends_with('e') && kind.parent == kVoiceEvents) {
          all.emplace(Key(absl::StrCat(name, "d")), entry);
        }
      }
    }
    return all;
  }());
  return *names;
}

// The kind that a whole phrase means: "Bark", or "a dog barking outside".
const SoundKind* KindOfPhrase(std::string_view phrase) {
  if (const SoundKind* kind = FindSoundKind(phrase)) return kind;
  const std::vector<SoundMention> mentions = FindSoundMentions(phrase, {});
  return mentions.size() == 1 ? FindSoundKind(mentions[0].name) : nullptr;
}

bool HoldsWords(std::string_view key, std::string_view part) {
  return absl::StrContains(absl::StrCat(" ", key, " "), absl::StrCat(" ", part, " "));
}

// Folds `next` into `last` if both tell of one thing, as in "dog barking" and "knock at the door".
bool Join(SoundMention& last, const SoundMention& next) {
  const SoundKind* first = FindSoundKind(last.name);
  const SoundKind* second = FindSoundKind(next.name);
  if (first == nullptr || second == nullptr) return false;
  if (!IsWithin(first, second)) {
    if (!IsWithin(second, first)) return false;
    last.name = next.name;
  }
  last.end = next.end;
  return true;
}

}  // namespace

const SoundKind* FindSoundKind(std::string_view name) {
  const auto found = Names().find(Key(name));
  return found == Names().end() ? nullptr : found->second.kind;
}

const SoundKind* ParentOf(const SoundKind& kind) { return FindSoundKind(kind.parent); }

bool IsWithin(const SoundKind* kind, const SoundKind* wider) {
  for (; kind != nullptr; kind = ParentOf(*kind)) {
    if (kind == wider) return true;
  }
  return false;
}

bool SoundMatches(std::string_view label, std::string_view asked) {
  const std::string label_key = Key(label);
  const std::string asked_key = Key(asked);
  if (label_key.empty() || asked_key.empty()) return absl::EqualsIgnoreCase(label, asked);
  if (label_key == asked_key) return true;
  if (const SoundKind* kind = FindSoundKind(label)) return IsWithin(kind, KindOfPhrase(asked));
  // A name of the household's own: "doorbell" and "bell" both find "Back doorbell".
  return HoldsWords(label_key, asked_key) || HoldsWords(asked_key, label_key) ||
         IsWithin(KindOfPhrase(label), FindSoundKind(asked));
}

std::string SoundFamily(std::string_view label) {
  const SoundKind* kind = FindSoundKind(label);
  return kind != nullptr ? std::string(kind->label) : absl::AsciiStrToLower(label);
}

bool IsVoiceEvent(std::string_view label) {
  return IsWithin(FindSoundKind(label), FindSoundKind(kVoiceEvents));
}

bool IsVagueSound(std::string_view label) {
  const SoundKind* kind = FindSoundKind(label);
  return kind != nullptr && kind->use == SoundKind::kVague;
}

std::string SpeakableSound(std::string_view label) {
  const SoundKind* kind = FindSoundKind(label);
  const std::string lower = absl::AsciiStrToLower(label);
  // A taught "Kettle" is spoken of by its own name, though it is filed under boiling water.
  const bool is_class =
      kind != nullptr &&
      absl::StrContainsIgnoreCase(absl::StrCat("|", kind->label, "|", kind->classes, "|"),
                                  absl::StrCat("|", label, "|"));
  if (is_class) return std::string(kind->speakable);
  const std::vector<StemmedWord> words = StemmedWords(label);
  const bool has_article = !words.empty() && words[0].begin > 0;
  return has_article || absl::StrContains(lower, "'s ") ? lower : "the " + lower;
}

std::vector<SoundMention> FindSoundMentions(std::string_view text,
                                            absl::Span<const std::string> own_labels) {
  constexpr size_t kLongestName = 8;
  absl::flat_hash_map<std::string, std::string_view> own;
  for (const std::string& label : own_labels) {
    if (FindSoundKind(label) == nullptr) own.emplace(Key(label), label);
  }
  const auto look_up = [&](const std::string& key) -> std::string_view {
    if (const auto found = own.find(key); found != own.end()) return found->second;
    const auto found = Names().find(key);
    return found != Names().end() && found->second.telling ? found->second.kind->label : "";
  };

  const std::vector<StemmedWord> words = StemmedWords(text);
  std::vector<SoundMention> mentions;
  size_t last_end = 0;
  for (size_t at = 0; at < words.size(); ++at) {
    for (size_t count = std::min(kLongestName, words.size() - at); count > 0; --count) {
      const std::string_view name = look_up(Key(absl::MakeSpan(words).subspan(at, count)));
      if (name.empty()) continue;
      const SoundMention mention = {words[at].begin, words[at + count - 1].end, std::string(name)};
      const bool near = !mentions.empty() &&
                        (at == last_end || (at == last_end + 1 && words[last_end].stem != "or" &&
                                            words[last_end].stem != "than"));
      if (!near || !Join(mentions.back(), mention)) mentions.push_back(mention);
      last_end = at + count;
      at = last_end - 1;
      break;
    }
  }
  return mentions;
}

}  // namespace earwitness
