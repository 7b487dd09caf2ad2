#include "server/ingest/hearing/space_snapshot.h"

#include <string>
#include <utility>
#include <vector>

namespace earwitness {

SpaceSnapshot::SpaceSnapshot(const SpaceIndex& index, std::string_view voice_model_id)
    : sequence(index.head().sequence()),
      policy(index.settings().policy()),
      wants_voice(!policy.speaker().off() || policy.enrolled_only()),
      taught(index),
      profiles(index, voice_model_id) {
  const auto& words = index.settings().vocabulary();
  std::vector<std::string> phrases(words.begin(), words.end());
  for (const auto& [id, voice] : index.voices()) {
    wants_voice |= voice.opted_out();
    if (!voice.name().empty()) phrases.push_back(voice.name());
    phrases.insert(phrases.end(), voice.aliases().begin(), voice.aliases().end());
    if (voice.second_opinions() > 0) {
      tallies[id] = {.compared = voice.second_opinions(), .improved = voice.second_opinions_kept()};
    }
  }
  vocabulary = Vocabulary(phrases);
}

void SpaceSnapshot::Learn(const SpaceView& view, const TextEncoder& dictionary,
                          std::optional<VoiceId> only_voice, LearnedWords earlier) {
  if (policy.words().off()) return;
  learned = std::move(earlier);
  learned.Refresh(view, dictionary, only_voice);
  vocabulary.Learn(learned.phrases);
}

}  // namespace earwitness
