#include "models/voice/speaker_change.h"

#include "models/runtime/network.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kMinSamples = 1600;

}  // namespace

absl::StatusOr<std::unique_ptr<SpeakerChange>> SpeakerChange::Load(const Pack& pack) {
  std::unique_ptr<SpeakerChange> model(new SpeakerChange);
  ASSIGN_OR_RETURN(model->network_, Network::Load(pack, ModelRole::kSpeakerChange));
  return model;
}

SpeakerChange::~SpeakerChange() = default;

absl::StatusOr<std::vector<SpeakerChange::Frame>> SpeakerChange::Detect(
    absl::Span<const float> samples) const {
  std::vector<Frame> frames;
  if (samples.size() < kMinSamples) return frames;
  ASSIGN_OR_RETURN(const Tensor audio, Tensor::Samples(samples));
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({audio}));
  const absl::Span<const float> voices = outputs[0].floats();
  for (size_t at = 0; at + 2 < voices.size(); at += 3) {
    frames.push_back({voices[at], voices[at + 1], voices[at + 2]});
  }
  return frames;
}

}  // namespace earwitness
