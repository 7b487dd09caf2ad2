#include "models/sound/sound_tagger.h"

#include <algorithm>

#include "models/runtime/network.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// Bounds the memory of one run, and keeps its tensors in the processor's cache.
constexpr size_t kMaxFramesPerRun = 4;

std::vector<float> Row(const Tensor& tensor, size_t index, size_t width) {
  const absl::Span<const float> row = tensor.floats().subspan(index * width, width);
  return {row.begin(), row.end()};
}

}  // namespace

absl::StatusOr<std::unique_ptr<SoundTagger>> SoundTagger::Load(const Pack& pack) {
  constexpr ModelRole kRole = ModelRole::kSoundTagger;
  std::unique_ptr<SoundTagger> tagger(new SoundTagger);
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(kRole));
  tagger->model_id_ = model->id;
  tagger->labels_ = model->labels;
  ASSIGN_OR_RETURN(tagger->dimension_, pack.Setting(kRole, "dimension"));
  ASSIGN_OR_RETURN(tagger->network_, Network::Load(pack, kRole));
  return tagger;
}

SoundTagger::~SoundTagger() = default;

absl::StatusOr<std::vector<SoundTagger::Frame>> SoundTagger::Tag(
    absl::Span<const float> samples) const {
  std::vector<float> padded;
  if (samples.size() < kWindowSamples) {
    padded.assign(samples.begin(), samples.end());
    padded.resize(kWindowSamples);
    samples = padded;
  }
  const size_t total = 1 + (samples.size() - kWindowSamples) / kHopSamples;
  std::vector<Frame> frames;
  while (frames.size() < total) {
    const size_t count = std::min(kMaxFramesPerRun, total - frames.size());
    ASSIGN_OR_RETURN(const Tensor audio,
                     Tensor::Samples(samples.subspan(frames.size() * kHopSamples,
                                                     kWindowSamples + (count - 1) * kHopSamples)));
    ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({audio}));
    if (outputs[0].floats().size() < count * labels_.size() ||
        outputs[1].floats().size() < count * dimension_) {
      return absl::InternalError("the sound_tagger model gave fewer frames than the audio holds");
    }
    for (size_t i = 0; i < count; ++i) {
      frames.push_back({.scores = Row(outputs[0], i, labels_.size()),
                        .embedding = Row(outputs[1], i, dimension_)});
    }
  }
  return frames;
}

}  // namespace earwitness
