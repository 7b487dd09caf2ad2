#include "models/voice/voice_encoder.h"

#include "absl/strings/str_cat.h"
#include "models/runtime/network.h"
#include "proto/support/status_macros.h"

namespace earwitness {

absl::StatusOr<std::unique_ptr<VoiceEncoder>> VoiceEncoder::Load(const Pack& pack) {
  constexpr ModelRole kRole = ModelRole::kVoiceEncoder;
  std::unique_ptr<VoiceEncoder> encoder(new VoiceEncoder);
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(kRole));
  encoder->model_id_ = model->id;
  ASSIGN_OR_RETURN(encoder->dimension_, pack.Setting(kRole, "dimension"));
  ASSIGN_OR_RETURN(encoder->thresholds_.different, pack.Setting(kRole, "different"));
  ASSIGN_OR_RETURN(encoder->thresholds_.match, pack.Setting(kRole, "match"));
  ASSIGN_OR_RETURN(encoder->thresholds_.sure, pack.Setting(kRole, "sure"));
  ASSIGN_OR_RETURN(encoder->network_, Network::Load(pack, kRole));
  return encoder;
}

VoiceEncoder::~VoiceEncoder() = default;

absl::StatusOr<std::vector<float>> VoiceEncoder::Embed(absl::Span<const float> samples) const {
  if (samples.size() < kMinSamples) {
    return absl::InvalidArgumentError(absl::StrCat("a voiceprint needs at least ", kMinSamples,
                                                   " samples, and got ", samples.size()));
  }
  ASSIGN_OR_RETURN(const Tensor audio, Tensor::Samples(samples));
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({audio}));
  const absl::Span<const float> embedding = outputs[0].floats();
  std::vector<float> voiceprint(embedding.begin(), embedding.end());
  Normalize(absl::MakeSpan(voiceprint));
  return voiceprint;
}

}  // namespace earwitness
