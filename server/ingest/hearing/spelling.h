#ifndef EARWITNESS_SERVER_INGEST_HEARING_SPELLING_H_
#define EARWITNESS_SERVER_INGEST_HEARING_SPELLING_H_

#include <string>
#include <string_view>

#include "models/text/text_encoder.h"
#include "server/ingest/hearing/space_snapshot.h"

namespace earwitness {

// Mends a recogniser's spelling. It closes the words that old books leave open, such as
// `to-morrow`. And where the recogniser made up a word, as it had before a correction, it writes
// what was meant.
std::string Respell(std::string_view heard, const SpaceSnapshot& snapshot,
                    const TextEncoder& dictionary);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_SPELLING_H_
