#ifndef EARWITNESS_SERVER_INGEST_HEARING_PHRASES_H_
#define EARWITNESS_SERVER_INGEST_HEARING_PHRASES_H_

#include <vector>

#include "server/ingest/hearing/speech_buffer.h"

namespace earwitness {

// Divides speech where another person might take over: at its pauses, the longest first, into
// phrases that are long enough for a voiceprint. Unbroken speech is divided every few seconds.
std::vector<Range> FindPhrases(const SpeechBuffer& buffer, Range speech);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_PHRASES_H_
