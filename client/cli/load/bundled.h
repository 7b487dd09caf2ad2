#ifndef EARWITNESS_CLIENT_CLI_LOAD_BUNDLED_H_
#define EARWITNESS_CLIENT_CLI_LOAD_BUNDLED_H_

#include <string_view>
#include <vector>

namespace earwitness::load {

struct BundledClip {
  std::string_view speaker;
  std::string_view ogg_opus;
};

// Sentences in six synthetic voices, with a whisper, a shout and a sound among them.
std::vector<BundledClip> BundledClips();

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_BUNDLED_H_
