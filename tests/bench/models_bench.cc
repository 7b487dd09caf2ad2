// The CPU time of each model on 4 s of speech or one short text, and what loading a pack costs.
//
//   models_bench SPEECH.wav [PACK] [--benchmark_filter=...]
#include <sndfile.h>

#include <ctime>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "models/models.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

constexpr int kRate = 16000;
constexpr std::string_view kQuestion = "Where did we put the spare key?";
constexpr std::string_view kPassage =
    "I moved the spare key this morning, so it is under the blue flowerpot by the back door now.";

std::vector<float> FourSeconds(const char* path) {
  SF_INFO info{};
  SNDFILE* file = sf_open(path, SFM_READ, &info);
  std::vector<float> samples;
  if (file != nullptr && info.samplerate == kRate && info.channels == 1) {
    samples.resize(4 * kRate);
    samples.resize(sf_read_float(file, samples.data(), samples.size()));
  }
  sf_close(file);
  return samples;
}

void PrintMemory(std::string_view when) {
  std::ifstream status("/proc/self/status");
  std::cout << when;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("RssAnon") || line.starts_with("RssFile")) std::cout << "  " << line;
  }
  std::cout << '\n';
}

template <typename Call>
void Add(const std::string& name, Call call) {
  benchmark::RegisterBenchmark(name, [call](benchmark::State& state) {
    for ([[maybe_unused]] auto turn : state) {
      if (const auto result = call(); !result.ok()) state.SkipWithError(result.status().ToString());
    }
  })->Unit(benchmark::kMillisecond);
}

void AddAll(const Models& models, absl::Span<const float> speech) {
  for (const size_t frames : {1, 4, 16}) {
    Add(absl::StrCat("voice_detector/frames_a_call:", frames), [&models, speech, frames] {
      VoiceDetector::State state;
      absl::StatusOr<std::vector<float>> result;
      const size_t step = frames * VoiceDetector::kFrameSamples;
      for (size_t at = 0; at < speech.size(); at += step) {
        result = models.voice_detector().Push(speech.subspan(at, step), state);
      }
      return result;
    });
  }
  Add("recognizer", [&models, speech] { return models.recognizer().Transcribe(speech, {}); });
  if (const Recognizer* second = models.second_recognizer()) {
    Add("second_recognizer", [second, speech] { return second->Transcribe(speech, {}); });
  }
  Add("speaker_change", [&models, speech] { return models.speaker_change().Detect(speech); });
  Add("voice_encoder", [&models, speech] { return models.voice_encoder().Embed(speech); });
  Add("sound_tagger", [&models, speech] { return models.sound_tagger().Tag(speech); });
  Add("sound_separator",
      [&models, speech] { return models.sound_separator().RemoveSpeech(speech); });
  Add("text_encoder", [&models] { return models.text_encoder().Embed(kPassage); });
  Add("reranker", [&models] { return models.reranker().Score(kQuestion, kPassage); });
  Add("reader", [&models] {
    return models.reader().Read({{std::string(kPassage), 0, true}, {std::string(kQuestion)}});
  });
}

}  // namespace
}  // namespace earwitness

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::vector<float> speech = earwitness::FourSeconds(argc > 1 ? argv[1] : "");
  if (speech.size() < 4 * earwitness::kRate) {
    std::cerr << "usage: models_bench SPEECH [PACK], with at least 4 s of 16 kHz mono speech\n";
    return 2;
  }
  earwitness::PrintMemory("At start:");
  const auto models = earwitness::Models::Load(
      argc > 2 ? argv[2] : earwitness::testing::TestModelsPath(), {.second_opinion = true});
  if (!models.ok()) {
    std::cerr << models.status().message() << '\n';
    return 1;
  }
  std::cout << "Loaded in " << static_cast<double>(std::clock()) / CLOCKS_PER_SEC << " s of CPU\n";
  earwitness::PrintMemory("Loaded:");
  earwitness::AddAll(**models, speech);
  benchmark::RunSpecifiedBenchmarks();
  earwitness::PrintMemory("After use:");
}
