#ifndef EARWITNESS_CLIENT_CLI_SAMPLES_H_
#define EARWITNESS_CLIENT_CLI_SAMPLES_H_

#include <string_view>

#include "earwitness/v1/audio.pb.h"

namespace earwitness::cli {

// Prints `learnt`, then how good the clips were and what to do about each problem. `what` is what
// they held, such as "speech". A daemon that does not grade clips gives `learnt` alone.
void PrintSample(std::string_view learnt, const v1::SampleQuality& quality, std::string_view what);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_SAMPLES_H_
