#include "server/audio/opus_timeline.h"

#include <opus_multistream.h>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/audio/demuxer.h"

namespace earwitness {
namespace {

constexpr int kShortestPacketSamples = kTimelineRateHz / 400;
constexpr unsigned char kInOrder[] = {0, 1};
// A good packet takes one strike away. So a stream ends after 50 bad packets in a row, or when over
// a fifth of them are bad for long, as when its bytes are not Opus at all.
constexpr int kStrikesForBadPacket = 4;
constexpr int kMostStrikes = 50 * kStrikesForBadPacket;

}  // namespace

void OpusTimeline::Destroy::operator()(OpusMSDecoder* decoder) const {
  opus_multistream_decoder_destroy(decoder);
}

absl::StatusOr<OpusTimeline> OpusTimeline::Create(int64_t start) {
  OpusTimeline timeline(start);
  RETURN_IF_ERROR(timeline.OpenPlain(1));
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
  downmix_ = Downmix(kTimelineRateHz, channels);
  interleaved_.resize(channels * kLongestPacketSamples);
  return absl::OkStatus();
}

absl::Status OpusTimeline::OpenPlain(int channels) {
  return Open(channels, 1, channels - 1, kInOrder);
}

absl::Status OpusTimeline::Configure(std::string_view head) {
  // The layout is in RFC 7845, section 5.1.
  const auto* bytes = reinterpret_cast<const unsigned char*>(head.data());
  if (head.size() < 19 || !head.starts_with("OpusHead") || bytes[8] >= 16 || bytes[9] == 0) {
    return absl::InvalidArgumentError("the Opus header is damaged");
  }
  const int channels = bytes[9];
  const int family = bytes[18];
  bare_ = false;
  if (family == 0) {
    RETURN_IF_ERROR(OpenPlain(std::min(channels, 2)));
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

AudioBlock OpusTimeline::ConcealTo(int64_t position, std::string_view next_packet) {
  const int frames = std::clamp<int64_t>(position - position_, 0, kLongestPacketSamples) /
                     kShortestPacketSamples * kShortestPacketSamples;
  SkipTo(position - frames);
  if (frames == 0) return {.start = position_};
  const int corrected = Run(next_packet, frames, /*correct=*/true);
  return Emit(corrected >= 0 ? corrected : Run({}, frames, /*correct=*/false), 0, 0);
}

absl::StatusOr<AudioBlock> OpusTimeline::Decode(std::string_view packet, int64_t lead,
                                                int64_t trim) {
  if (packet.empty()) return AudioBlock{.start = position_};
  int frames = Run(packet, kLongestPacketSamples, /*correct=*/false);
  // A mono decoder adds a stereo packet's channels, which may cancel.
  if (frames > 0 && bare_ && channels_ == 1 &&
      opus_packet_get_nb_channels(reinterpret_cast<const unsigned char*>(packet.data())) == 2) {
    RETURN_IF_ERROR(OpenPlain(2));
    frames = Run(packet, kLongestPacketSamples, /*correct=*/false);
  }
  if (frames > 0) {
    decoded_any_ = true;
    last_frames_ = frames;
    strikes_ = std::max(strikes_ - 1, 0);
    return Emit(frames, lead, trim);
  }
  const absl::Status fault = absl::InvalidArgumentError(
      absl::StrCat("the Opus packet at ", absl::FormatDuration(SamplesToDuration(position_)),
                   " cannot be decoded: ", opus_strerror(frames)));
  first_fault_.Update(fault);
  strikes_ += kStrikesForBadPacket;
  if (strikes_ >= kMostStrikes) {
    return absl::InvalidArgumentError(absl::StrCat(
        fault.message(), "; so many are damaged that the audio may not be Opus at all"));
  }
  ++concealed_count_;
  // What a bad packet says of its own length cannot be trusted.
  return Emit(Run({}, last_frames_, /*correct=*/false), lead, trim);
}

int OpusTimeline::Run(std::string_view packet, int frames, bool correct) {
  return opus_multistream_decode_float(
      decoder_.get(), reinterpret_cast<const unsigned char*>(packet.data()), packet.size(),
      interleaved_.data(), frames, static_cast<int>(correct));
}

AudioBlock OpusTimeline::Emit(int frames, int64_t lead, int64_t trim) {
  const int64_t skipped = std::min<int64_t>(pre_skip_, std::max(frames, 0));
  pre_skip_ -= skipped;
  AudioBlock block{.start = position_};
  for (int64_t frame = std::max(skipped, lead); frame < frames - trim; ++frame) {
    block.samples.push_back(downmix_.Mix(&interleaved_[frame * channels_]));
  }
  position_ += std::ssize(block.samples);
  return block;
}

}  // namespace earwitness
