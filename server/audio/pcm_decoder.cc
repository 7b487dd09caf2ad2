#include <soxr.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "proto/support/downmix.h"
#include "server/audio/decoders.h"

namespace earwitness {
namespace {

static_assert(std::endian::native == std::endian::little, "PCM is read in the machine's order");

constexpr int kLowestRateHz = 8000;
constexpr int kHighestRateHz = 192000;
constexpr int kMostChannels = 32;

using Resampler = std::unique_ptr<soxr, decltype(&soxr_delete)>;

class PcmDecoder : public AudioDecoder {
 public:
  // `resampler` is null at the timeline's own rate.
  PcmDecoder(const v1::AudioFormat& format, int64_t start, Resampler resampler)
      : floats_(format.encoding() == v1::AudioFormat::ENCODING_PCM_F32LE),
        channels_(std::max(format.channels(), 1)),
        rate_hz_(format.sample_rate_hz()),
        resampler_(std::move(resampler)),
        downmix_(rate_hz_, channels_),
        position_(start) {}

  absl::Status Push(const v1::AudioChunk& chunk) override {
    if (!chunk.packets().empty())
      return absl::InvalidArgumentError("PCM takes `data`, not `packets`");
    buffer_.erase(0, std::exchange(read_, 0));
    buffer_ += chunk.data();
    return absl::OkStatus();
  }

  void Finish() override { finished_ = true; }

  absl::StatusOr<std::optional<AudioBlock>> Next() override {
    AudioBlock block{.start = position_};
    while (block.samples.empty()) {
      std::vector<float> mono = TakeFrames();
      const bool last = mono.empty();
      if (last && !finished_) return std::nullopt;
      block.samples = resampler_ ? Resample(mono) : std::move(mono);
      if (last && block.samples.empty()) {
        if (read_ == buffer_.size()) return std::nullopt;
        return absl::InvalidArgumentError(
            "the PCM ends in the middle of a sample; check `encoding` and `channels`");
      }
    }
    position_ += std::ssize(block.samples);
    return block;
  }

 private:
  float TakeSample() {
    const char* bytes = &buffer_[read_];
    read_ += floats_ ? sizeof(float) : sizeof(int16_t);
    if (floats_) {
      float value = 0;
      std::memcpy(&value, bytes, sizeof(value));
      return value;
    }
    int16_t value = 0;
    std::memcpy(&value, bytes, sizeof(value));
    return value / 32768.0F;
  }

  // Up to half a second, mixed down.
  std::vector<float> TakeFrames() {
    const size_t frame_bytes = channels_ * (floats_ ? sizeof(float) : sizeof(int16_t));
    std::vector<float> mono(std::min<size_t>((buffer_.size() - read_) / frame_bytes, rate_hz_ / 2));
    std::array<float, kMostChannels> frame{};
    for (float& mixed : mono) {
      for (int channel = 0; channel < channels_; ++channel) frame[channel] = TakeSample();
      mixed = downmix_.Mix(frame.data());
    }
    return mono;
  }

  // No input flushes the resampler.
  std::vector<float> Resample(const std::vector<float>& input) {
    std::vector<float> output(kTimelineRateHz);
    size_t made = 0;
    soxr_process(resampler_.get(), input.empty() ? nullptr : input.data(), input.size(), nullptr,
                 output.data(), output.size(), &made);
    output.resize(made);
    for (float& sample : output) sample = std::clamp(sample, -1.0F, 1.0F);
    return output;
  }

  const bool floats_;
  const int channels_;
  const int rate_hz_;
  const Resampler resampler_;
  Downmix downmix_;
  std::string buffer_;
  size_t read_ = 0;
  int64_t position_;
  bool finished_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AudioDecoder>> MakePcmDecoder(const v1::AudioFormat& format,
                                                             int64_t start) {
  const int rate_hz = format.sample_rate_hz();
  if (rate_hz < kLowestRateHz || rate_hz > kHighestRateHz) {
    return absl::InvalidArgumentError(absl::StrCat("sample_rate_hz is ", rate_hz,
                                                   "; PCM needs a rate from ", kLowestRateHz,
                                                   " to ", kHighestRateHz));
  }
  if (format.channels() < 0 || format.channels() > kMostChannels) {
    return absl::InvalidArgumentError(
        absl::StrCat("channels is ", format.channels(), "; PCM may have 1 to ", kMostChannels));
  }
  Resampler resampler(nullptr, soxr_delete);
  if (rate_hz != kTimelineRateHz) {
    soxr_error_t error = nullptr;
    resampler.reset(soxr_create(rate_hz, kTimelineRateHz, 1, &error, nullptr, nullptr, nullptr));
    if (error != nullptr) return absl::InternalError(absl::StrCat("cannot resample: ", error));
  }
  return std::make_unique<PcmDecoder>(format, start, std::move(resampler));
}

}  // namespace earwitness
