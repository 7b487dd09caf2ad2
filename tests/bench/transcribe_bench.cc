// Runs one recogniser with no daemon around it, for tests/eval/recognizers.py.
//
//   transcribe_bench PACK first|second [PHRASE...] <clips
//
// Each clip is a 32-bit count and that many 16 kHz floats. Prints a line for each: CPU seconds,
// confidence and text, with tabs between.
#include <cstdint>
#include <ctime>
#include <iostream>
#include <string>
#include <vector>

#include "models/runtime/pack.h"
#include "models/speech/transformer_recognizer.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

absl::Status Run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    return absl::InvalidArgumentError("usage: transcribe_bench PACK first|second [PHRASE...]");
  }
  const ModelRole role =
      arguments[1] == "second" ? ModelRole::kSecondRecognizer : ModelRole::kRecognizer;
  ASSIGN_OR_RETURN(const Pack pack, Pack::Open(arguments[0]));
  ASSIGN_OR_RETURN(const auto recognizer, LoadTransformerRecognizer(pack, role));
  const Vocabulary vocabulary(absl::MakeSpan(arguments).subspan(2));
  for (uint32_t count = 0; std::cin.read(reinterpret_cast<char*>(&count), sizeof count);) {
    std::vector<float> samples(count);
    std::cin.read(reinterpret_cast<char*>(samples.data()), count * sizeof(float));
    const std::clock_t start = std::clock();
    ASSIGN_OR_RETURN(const Transcript transcript, recognizer->Transcribe(samples, vocabulary));
    std::cout << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << '\t'
              << transcript.confidence << '\t' << transcript.text << '\n';
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace earwitness

int main(int argc, char** argv) {
  const absl::Status status = earwitness::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
