#include "models/speech/voice_detector.h"

#include <algorithm>
#include <cmath>

#include "models/runtime/network.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// Bounds the memory of one run, however many samples arrive at once.
constexpr int64_t kMaxFramesPerRun = 128;

}  // namespace

absl::StatusOr<std::unique_ptr<VoiceDetector>> VoiceDetector::Load(const Pack& pack) {
  std::unique_ptr<VoiceDetector> detector(new VoiceDetector);
  ASSIGN_OR_RETURN(detector->network_, Network::Load(pack, ModelRole::kVoiceDetector));
  return detector;
}

VoiceDetector::~VoiceDetector() = default;

absl::StatusOr<std::vector<float>> VoiceDetector::Push(absl::Span<const float> samples,
                                                       State& state) const {
  constexpr int64_t kRow = State::kContextSamples + kFrameSamples;
  std::vector<float> probabilities;
  std::vector<float>& pending = state.pending_;
  while (!samples.empty()) {
    std::vector<float> rows;
    while (!samples.empty() && rows.size() < kMaxFramesPerRun * kRow) {
      const absl::Span<const float> taken = samples.subspan(0, kRow - pending.size());
      samples.remove_prefix(taken.size());
      pending.insert(pending.end(), taken.begin(), taken.end());
      if (pending.size() < kRow) break;
      rows.insert(rows.end(), pending.begin(), pending.end());
      pending.erase(pending.begin(), pending.begin() + kFrameSamples);
    }
    if (rows.empty()) break;
    // One NaN or huge sample would stay in the state, and deafen the rest of the stream.
    for (float& sample : rows) sample = std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);

    const std::array<int64_t, 3> state_shape = {1, 1, std::ssize(state.hidden_)};
    ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                     network_->Run({Tensor::View(rows, {std::ssize(rows) / kRow, kRow}),
                                    Tensor::View(state.hidden_, state_shape),
                                    Tensor::View(state.cell_, state_shape)}));
    const absl::Span<const float> speech = outputs[0].floats();
    probabilities.insert(probabilities.end(), speech.begin(), speech.end());
    std::ranges::copy(outputs[1].floats(), state.hidden_.begin());
    std::ranges::copy(outputs[2].floats(), state.cell_.begin());
  }
  return probabilities;
}

}  // namespace earwitness
