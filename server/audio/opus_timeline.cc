#include "server/audio/opus_timeline.h"

#include <opus_multistream.h>

#include <numeric>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/audio/demuxer.h"

namespace earwitness {
namespace {

constexpr int kLongestPacketSamples = kTimelineRateHz * 120 / 1000;
constexpr int kShortestPacketSamples = kTimelineRateHz / 400;
constexpr unsigned char kMono[] = {0};

}  // namespace

void OpusTimeline::Destroy::operator()(OpusMSDecoder* decoder) const {
  opus_multistream_decoder_destroy(decoder);
}

absl::StatusOr<OpusTimeline> OpusTimeline::Create(int64_t start) {
  OpusTimeline timeline(start);
  RETURN_IF_ERROR(timeline.Open(1, 1, 0, kMono));
  return timeline;
}

absl::Status OpusTimeline::Open(int channels, int streams, int coupled,
                                const unsigned char* mapping) {
  int error = OPUS_OK;
  decoder_.reset(opus_multistream_decoder_create(kTimelineRateHz, channels, streams, coupled,
                                                 mapping, &error));
  if (error != OPUS_OK)
    return absl::InvalidArgumentError("the Opus header's channel map is invalid");
  channels_ = channels;
  interleaved_.resize(channels * kLongestPacketSamples);
  return absl::OkStatus();
}

absl::Status OpusTimeline::Configure(std::string_view head) {
  // The layout is in RFC 7845, section 5.1.
  const auto* bytes = reinterpret_cast<const unsigned char*>(head.data());
  if (head.size() < 19 || !head.starts_with("OpusHead") || bytes[8] >= 16 || bytes[9] == 0) {
    return absl::InvalidArgumentError("the Opus header is damaged");
  }
  const int channels = bytes[9];
  const int family = bytes[18];
  if (family == 0) {
    // A mono decoder mixes a stereo packet down by itself.
    RETURN_IF_ERROR(Open(1, 1, 0, kMono));
  } else if (family != 1 && family != 2 && family != 255) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Opus channel mapping family ", family, " is not supported; convert it to mono or stereo"));
  } else if (head.size() < 21 + channels) {
    return absl::InvalidArgumentError("the Opus header's channel map is cut short");
  } else {
    RETURN_IF_ERROR(Open(channels, bytes[19], bytes[20], bytes + 21));
  }
  const auto gain = static_cast<int16_t>(bytes[16] | bytes[17] << 8);
  opus_multistream_decoder_ctl(decoder_.get(), OPUS_SET_GAIN(gain));
  pre_skip_ = (bytes[10] | bytes[11] << 8) * kTimelineRateHz / kOpusRateHz;
  return absl::OkStatus();
}

absl::StatusOr<AudioBlock> OpusTimeline::ConcealTo(int64_t position, std::string_view next_packet) {
  const int frames = std::min<int64_t>(position - position_, kLongestPacketSamples) /
                     kShortestPacketSamples * kShortestPacketSamples;
  SkipTo(position - std::max(frames, 0));
  if (frames <= 0) return AudioBlock{.start = position_};
  return Run(next_packet, frames, /*correct=*/true, 0);
}

absl::StatusOr<AudioBlock> OpusTimeline::Decode(std::string_view packet, int64_t trim) {
  if (packet.empty()) return AudioBlock{.start = position_};
  return Run(packet, kLongestPacketSamples, /*correct=*/false, trim);
}

absl::StatusOr<AudioBlock> OpusTimeline::Run(std::string_view packet, int frames, bool correct,
                                             int64_t trim) {
  frames = opus_multistream_decode_float(
      decoder_.get(), reinterpret_cast<const unsigned char*>(packet.data()), packet.size(),
      interleaved_.data(), frames, static_cast<int>(correct));
  if (frames < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the Opus packet at ", absl::FormatDuration(SamplesToDuration(position_)),
                     " cannot be decoded: ", opus_strerror(frames)));
  }
  const int64_t skipped = std::min<int64_t>(pre_skip_, frames);
  pre_skip_ -= skipped;
  AudioBlock block{.start = position_};
  for (int64_t frame = skipped; frame < frames - trim; ++frame) {
    const float* channels = &interleaved_[frame * channels_];
    block.samples.push_back(
        std::clamp(std::reduce(channels, channels + channels_) / channels_, -1.0F, 1.0F));
  }
  position_ += std::ssize(block.samples);
  return block;
}

}  // namespace earwitness
