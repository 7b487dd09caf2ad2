#ifndef EARWITNESS_CLIENT_CLI_LOAD_SPEECH_H_
#define EARWITNESS_CLIENT_CLI_LOAD_SPEECH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace earwitness::load {

// Opus packets of `kOpusPacketDuration` each.
using Packets = std::vector<std::string>;

// What the streams play. It is encoded before a run, so that the generator does almost no work.
struct Speech {
  // Without the silence at their ends.
  std::vector<Packets> utterances;
  // A few seconds of a quiet room, to loop between them.
  Packets room;
};

// From the audio files under `folder`, or the bundled clips if it is empty. Of a large folder it
// takes an even spread, and of a long file the start.
absl::StatusOr<Speech> LoadSpeech(const std::string& folder);

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_SPEECH_H_
