#include "models/prosody/prosody.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "models/prosody/prosody_syllables.h"
#include "models/runtime/fourier.h"

namespace earwitness::prosody {
namespace {

using ::testing::Each;
using ::testing::FloatNear;
using ::testing::Pointwise;
using ::testing::Truly;
using Samples = std::vector<float>;

constexpr double kRate = 16000;
constexpr double kTurn = 2 * std::numbers::pi;

Samples Noise(double seconds, float level) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, level);
  Samples samples(static_cast<size_t>(seconds * kRate));
  for (float& sample : samples) sample = normal(random);
  return samples;
}

// Adds a vowel whose harmonics fall as 1 / n ^ `slope`.
void AddVowel(Samples& samples, double from, double to, double hz, double slope = 1.5) {
  for (int n = 1; n * hz < 4000; ++n) {
    const double level = 0.1 / std::pow(n, slope);
    for (auto i = static_cast<size_t>(from * kRate); i < static_cast<size_t>(to * kRate); ++i) {
      samples[i] +=
          static_cast<float>(level * std::sin(kTurn * n * hz * static_cast<double>(i) / kRate));
    }
  }
}

Samples Vowel(double hz, double slope = 1.5, float noise = 1e-4F) {
  Samples samples = Noise(1.2, noise);
  AddVowel(samples, 0.3, 0.9, hz, slope);
  return samples;
}

TEST(Fourier, AgreesWithTheDefinitionAndUndoesItself) {
  const Samples samples = Noise(64 / kRate, 1);
  std::vector<std::complex<float>> bins(33);
  Fourier fourier(64);
  fourier.Forward(samples, absl::MakeSpan(bins));
  for (int k = 0; k <= 32; ++k) {
    std::complex<double> sum;
    for (int i = 0; i < 64; ++i) sum += std::polar(1.0, -kTurn * k * i / 64) * double{samples[i]};
    EXPECT_LT(std::abs(sum - std::complex<double>(bins[k])), 1e-4) << k;
  }
  Samples back(64);
  fourier.Inverse(bins, absl::MakeSpan(back));
  EXPECT_THAT(back, Pointwise(FloatNear(1e-5F), samples));
}

TEST(Prosody, FindsThePitchFromADeepVoiceToAChilds) {
  for (const double hz : {70, 110, 220, 440, 600}) {
    EXPECT_NEAR(Measure(Vowel(hz), "")[kPitchHz], hz, hz / 100);
  }
}

TEST(Prosody, FindsThePitchUnderNoise) {
  EXPECT_NEAR(Measure(Vowel(150, 1.5, 0.04F), "")[kPitchHz], 150, 2);
}

TEST(Prosody, BreathHasNoPitch) {
  Samples samples = Noise(1.2, 1e-3F);
  for (size_t i = 4800; i < 14400; ++i) samples[i] *= 50;
  const Samples measures = Measure(samples, "");
  EXPECT_NEAR(measures[kSpeechSeconds], 0.6, 0.06);
  EXPECT_LT(measures[kVoicing], 0.05);
}

TEST(Prosody, EffortShowsInTheTilt) {
  EXPECT_GT(Measure(Vowel(150, 0.7), "")[kSpectralTiltDb],
            Measure(Vowel(150, 1.5), "")[kSpectralTiltDb] + 8);
}

TEST(Prosody, GainMovesOnlyTheEnergy) {
  Samples samples = Vowel(180);
  Samples expected = Measure(samples, "hello");
  for (float& sample : samples) sample /= 16;
  expected[kEnergyDb] -= 20 * std::log10(16.0F);
  EXPECT_THAT(Measure(samples, "hello"), Pointwise(FloatNear(0.01F), expected));
}

TEST(Prosody, PausesAreCountedAndLeftOutOfTheRate) {
  Samples samples = Noise(4, 1e-4F);
  for (const double from : {0.3, 1.8, 3.3}) AddVowel(samples, from, from + 0.5, 200);
  const Samples measures = Measure(samples, "seven purple lemons");
  EXPECT_EQ(measures[kLongPauses], 2);
  EXPECT_NEAR(measures[kPauseShare], 2 / 3.5, 0.04);
  EXPECT_NEAR(measures[kSyllablesPerSecond], 4, 0.3);
}

TEST(Prosody, WhatTheVoiceDetectorDeniesIsNotMeasured) {
  Samples samples = Noise(3, 1e-4F);
  AddVowel(samples, 0.3, 0.9, 120);
  AddVowel(samples, 1.6, 2.8, 500);
  Samples chances(samples.size() / 512);
  std::fill_n(chances.begin(), 32, 1);
  EXPECT_NEAR(Measure(samples, "", chances)[kPitchHz], 120, 2);
}

TEST(Prosody, TheMeaningOfTheWordsChangesNothing) {
  EXPECT_EQ(Measure(Vowel(200), "I am so mad"), Measure(Vowel(200), "I am so fit"));
}

TEST(Prosody, AnyInputGivesFiniteMeasures) {
  Samples broken = Vowel(200);
  broken[8000] = std::numeric_limits<float>::quiet_NaN();
  broken[9000] = std::numeric_limits<float>::infinity();
  for (const Samples& samples :
       {Samples(), Samples(320, 0.5F), Samples(16000), Samples(16000, 1), broken}) {
    const Samples measures = Measure(samples, "a");
    ASSERT_EQ(measures.size(), kCount);
    const auto finite = Each(Truly([](float value) { return std::isfinite(value); }));
    EXPECT_THAT(measures, finite);
    EXPECT_THAT(Embed(measures), finite);
  }
}

TEST(SpokenLength, CountsSyllablesFromSpellingAndDigits) {
  EXPECT_EQ(SpokenLengthOf("She baked a little cake.").syllables, 6);
  EXPECT_EQ(SpokenLengthOf("He wanted boxes, didn't he?").words, 5);
  EXPECT_EQ(SpokenLengthOf("$25").syllables, SpokenLengthOf("twenty five dollars").syllables);
  EXPECT_EQ(SpokenLengthOf("300").syllables, 3);
  EXPECT_EQ(SpokenLengthOf("... ¿?").syllables, 0);
}

}  // namespace
}  // namespace earwitness::prosody
