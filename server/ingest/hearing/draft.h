#ifndef EARWITNESS_SERVER_INGEST_HEARING_DRAFT_H_
#define EARWITNESS_SERVER_INGEST_HEARING_DRAFT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/listen.pb.h"
#include "models/speech/second_opinion.h"
#include "server/ingest/common/doubts.h"
#include "server/ingest/hearing/speech_buffer.h"
#include "server/speakers/identify.h"

namespace earwitness {

// A record that has been heard but not committed. Its id, speaker and automatic session are settled
// at the commit, against the space as it is then.
struct Draft {
  stored::Record record;
  // An Ogg Opus file, where policy keeps audio.
  std::string audio;
  Range range;
  // How far the audio had come when its end was known.
  int64_t detected = 0;

  // Whom the client named, if anyone.
  std::string speaker;
  VoiceClues clues;
  bool media_playing = false;
  // The new tally of `tally_voice`, after a second opinion.
  std::optional<RecognizerTally> tally;
  VoiceId tally_voice = 0;
  // Set if its words should be heard again in idle time.
  std::shared_ptr<const Doubt> doubt;
  // With `detect_queries`: what its words are.
  v1::TurnKind kind = v1::TURN_KIND_UNSPECIFIED;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_DRAFT_H_
