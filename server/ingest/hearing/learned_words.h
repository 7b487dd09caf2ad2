#ifndef EARWITNESS_SERVER_INGEST_HEARING_LEARNED_WORDS_H_
#define EARWITNESS_SERVER_INGEST_HEARING_LEARNED_WORDS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "models/text/text_encoder.h"
#include "storage/space_view.h"

namespace earwitness {

// What a space's typed and corrected text teaches the recognisers. It is derived from the records
// and never stored, so it is forgotten with them.
struct LearnedWords {
  // Reads the records again, if those that teach have changed. No private record teaches, nor, with
  // `only_voice`, anyone else's.
  void Refresh(const SpaceView& view, const TextEncoder& dictionary,
               std::optional<VoiceId> only_voice);

  // What corrections put right, then names and rare words; the latest first.
  std::vector<std::string> phrases;
  // What was meant, by the outline of what had been written for it.
  absl::flat_hash_map<std::string, std::string> meant;
  // Of the rows that were read.
  size_t fingerprint = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_LEARNED_WORDS_H_
