#include "tests/models/fixtures.h"

#include <sndfile.h>

#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/support/testing.h"

namespace earwitness::testing {

const Models& TestModels() {
  static const auto models = Models::Load(TestModelsPath(), {.second_opinion = true});
  if (!models.ok()) {
    std::cerr << models.status() << '\n';
    std::exit(1);
  }
  return **models;
}

std::vector<float> Clip(std::string_view name) {
  SF_INFO info{};
  SNDFILE* file =
      sf_open(SourcePath(absl::StrCat("tests/fixtures/", name, ".opus")).c_str(), SFM_READ, &info);
  EXPECT_EQ(info.samplerate, 16000) << name << ": " << sf_strerror(file);
  std::vector<float> samples(info.frames);
  sf_read_float(file, samples.data(), samples.size());
  sf_close(file);
  return samples;
}

std::vector<float> Noise(double seconds, float level) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests must repeat.
  std::normal_distribution<float> normal(0, level);
  std::vector<float> samples(static_cast<size_t>(seconds * 16000));
  for (float& sample : samples) sample = normal(random);
  return samples;
}

float Dot(absl::Span<const float> a, absl::Span<const float> b) {
  EXPECT_EQ(a.size(), b.size());
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

}  // namespace earwitness::testing
