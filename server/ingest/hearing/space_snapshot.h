#ifndef EARWITNESS_SERVER_INGEST_HEARING_SPACE_SNAPSHOT_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SPACE_SNAPSHOT_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "earwitness/stored/stored.pb.h"
#include "models/speech/second_opinion.h"
#include "models/speech/vocabulary.h"
#include "server/ingest/hearing/learned_words.h"
#include "server/sounds/sound_taught.h"
#include "server/speakers/profiles.h"
#include "storage/index/space_index.h"

namespace earwitness {

// What hearing needs to know of a space: a copy, so that no view is held while a model runs.
struct SpaceSnapshot {
  SpaceSnapshot(const SpaceIndex& index, std::string_view voice_model_id);

  // Adds what the records teach. `earlier` spares reading them again, if they have not changed.
  void Learn(const SpaceView& view, const TextEncoder& dictionary,
             std::optional<VoiceId> only_voice, LearnedWords earlier);

  // Of the last change that the notes reflect.
  uint64_t sequence;
  stored::Policy policy;
  // Speakers are kept, or the policy needs to know whose speech to drop.
  bool wants_voice;
  // The space's own words, and its speakers' names and aliases, and what was learned.
  Vocabulary vocabulary;
  LearnedWords learned;
  TaughtSounds taught;
  Profiles profiles;
  absl::flat_hash_map<VoiceId, RecognizerTally> tallies;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SPACE_SNAPSHOT_H_
