#ifndef EARWITNESS_MODELS_SPEECH_TRANSFORMER_RECOGNIZER_H_
#define EARWITNESS_MODELS_SPEECH_TRANSFORMER_RECOGNIZER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "models/runtime/pack.h"
#include "models/speech/recognizer.h"

namespace earwitness {

// Loads Moonshine or Whisper, which the pack builder gives one calling convention: see
// models/pack/transcriber.py.
absl::StatusOr<std::unique_ptr<Recognizer>> LoadTransformerRecognizer(const Pack& pack,
                                                                      ModelRole role);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_SPEECH_TRANSFORMER_RECOGNIZER_H_
