#include "server/speakers/voice_labels.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "proto/support/status_macros.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_changes.h"

namespace earwitness {
namespace {

// Of each unnamed voice. Those with none stored take the free numbers, oldest first.
absl::btree_map<VoiceId, int> VoiceNumbers(const SpaceIndex& index) {
  absl::flat_hash_set<int> taken = {0};
  for (const auto& [id, voice] : index.voices()) taken.insert(voice.number());
  absl::btree_map<VoiceId, int> numbers;
  int free = 0;
  for (const auto& [id, voice] : index.voices()) {
    if (!voice.name().empty()) continue;
    while (voice.number() == 0 && !taken.insert(++free).second) {
    }
    numbers[id] = voice.number() != 0 ? voice.number() : free;
  }
  return numbers;
}

}  // namespace

std::string DisplayName(const SpaceIndex& index, const stored::Voice& voice) {
  if (!voice.name().empty()) return voice.name();
  return absl::StrCat("Unknown voice ",
                      voice.number() != 0 ? voice.number() : VoiceNumbers(index)[voice.id()]);
}

VoiceId FindUnnamedVoice(const SpaceIndex& index, std::string_view folded) {
  int wanted = 0;
  if (!absl::ConsumePrefix(&folded, "unknown voice ") || !absl::SimpleAtoi(folded, &wanted)) {
    return 0;
  }
  for (const auto& [id, number] : VoiceNumbers(index)) {
    if (number == wanted) return id;
  }
  return 0;
}

int NextVoiceNumber(const SpaceIndex& index, const stored::Change& change) {
  int highest = 0;
  for (const auto& [id, number] : VoiceNumbers(index)) highest = std::max(highest, number);
  for (const auto& [id, voice] : index.voices()) highest = std::max(highest, voice.number());
  for (const auto& voice : change.put_voices()) highest = std::max(highest, voice.number());
  return highest + 1;
}

void FixVoiceNumbers(const SpaceIndex& index, stored::Change& change) {
  for (const auto& [id, number] : VoiceNumbers(index)) {
    const stored::Voice& old = *index.FindVoice(id);
    if (old.number() != 0 || std::ranges::count(change.delete_voices(), id) > 0) continue;
    auto& puts = *change.mutable_put_voices();
    const auto put = std::ranges::find(puts, id, &stored::Voice::id);
    (put != puts.end() ? *put : *puts.Add() = old).set_number(number);
  }
  for (stored::Voice& voice : *change.mutable_put_voices()) {
    if (voice.name().empty() && voice.number() == 0) {
      voice.set_number(NextVoiceNumber(index, change));
    }
  }
}

VoiceId FindOwner(const SpaceIndex& index) {
  for (const auto& [id, voice] : index.voices()) {
    if (voice.owner()) return id;
  }
  return 0;
}

absl::Status SetOwner(const SpaceIndex& index, std::string_view owner, VoiceId new_id,
                      stored::Change& change) {
  const stored::Voice* old = index.FindVoice(FindOwner(index));
  const stored::Voice* known = index.FindVoice(FindSpeaker(index, owner));
  if (old != nullptr && old != known) (*change.add_put_voices() = *old).clear_owner();
  if (owner.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(stored::Voice voice,
                   known != nullptr ? *known : NamedVoice(index, new_id, owner));
  voice.set_owner(true);
  *change.add_put_voices() = std::move(voice);
  return absl::OkStatus();
}

}  // namespace earwitness
