#ifndef EARWITNESS_MODELS_RUNTIME_USAGE_H_
#define EARWITNESS_MODELS_RUNTIME_USAGE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace earwitness {

enum class ModelRole {
  kVoiceDetector,
  kRecognizer,
  kSecondRecognizer,
  kSpeakerChange,
  kVoiceEncoder,
  kSoundTagger,
  kSoundSeparator,
  kTextEncoder,
  kPlanner,
  kReranker,
  kReader,
};

// The role's name in pack.json and in metrics, such as "voice_detector".
std::string_view ModelRoleName(ModelRole role);

struct ModelUsage {
  std::string_view role;
  // Thread CPU time inside ONNX Runtime.
  absl::Duration cpu;
  // Runs of a network. A transcript takes one for each token.
  int64_t runs = 0;
};

// What every role has used since the process started. Thread-safe.
std::vector<ModelUsage> ModelUsageSoFar();

// Adds the calling thread's CPU time, from construction to destruction, to a role's usage.
class ScopedModelRun {
 public:
  explicit ScopedModelRun(ModelRole role);
  ScopedModelRun(const ScopedModelRun&) = delete;
  ScopedModelRun& operator=(const ScopedModelRun&) = delete;
  ~ScopedModelRun();

 private:
  ModelRole role_;
  int64_t start_ns_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_RUNTIME_USAGE_H_
