// The test pack, loaded once, and the synthetic clips.
#ifndef EARWITNESS_TESTS_MODELS_FIXTURES_H_
#define EARWITNESS_TESTS_MODELS_FIXTURES_H_

#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "models/models.h"

namespace earwitness::testing {

// Ends the program, with the reason, if the pack does not load.
const Models& TestModels();

// The samples of tests/fixtures/NAME.opus.
std::vector<float> Clip(std::string_view name);
std::vector<float> Noise(double seconds, float level);

float Dot(absl::Span<const float> a, absl::Span<const float> b);

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_MODELS_FIXTURES_H_
