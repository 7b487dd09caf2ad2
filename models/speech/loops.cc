#include "models/speech/loops.h"

namespace earwitness {
namespace {

// Beyond the first round. "No, no, no, no, no" repeats 8 tokens, and "thank you" three times 6.
constexpr size_t kMinRepeatedTokens = 16;
constexpr size_t kMinRepeats = 2;

}  // namespace

size_t LoopLength(absl::Span<const int64_t> tokens, bool overlong) {
  const size_t size = tokens.size();
  for (size_t period = 1; 2 * period <= size; ++period) {
    size_t repeated = 0;
    while (repeated + period < size &&
           tokens[size - 1 - repeated] == tokens[size - 1 - repeated - period]) {
      ++repeated;
    }
    if (overlong ? repeated >= period
                 : repeated >= kMinRepeats * period && repeated >= kMinRepeatedTokens) {
      return repeated;
    }
  }
  return 0;
}

}  // namespace earwitness
