#include <deque>

#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/audio/decoders.h"
#include "server/audio/demuxer.h"
#include "server/audio/opus_timeline.h"

namespace earwitness {
namespace {

// Keeps every time that is derived from an offset well within 64 bits.
constexpr absl::Duration kLongestStream = absl::Hours(10 * 365 * 24);
// Browsers stamp packets by the wall clock, so a container's times wander by up to this much
// without any audio being missing.
constexpr int64_t kJitterSamples = kTimelineRateHz / 10;

absl::Status CheckOffset(absl::Duration offset) {
  if (offset >= absl::ZeroDuration() && offset <= kLongestStream) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a packet's offset is ", absl::FormatDuration(offset), "; it must be from 0 to ten years"));
}

class PacketDecoder : public AudioDecoder {
 public:
  explicit PacketDecoder(OpusTimeline timeline) : timeline_(std::move(timeline)) {}

  absl::Status Push(const v1::AudioChunk& chunk) override {
    if (!chunk.data().empty()) {
      return absl::InvalidArgumentError("ENCODING_OPUS_PACKETS takes `packets`, not `data`");
    }
    packets_.insert(packets_.end(), chunk.packets().begin(), chunk.packets().end());
    return absl::OkStatus();
  }

  void Finish() override { finished_ = true; }

  absl::StatusOr<std::optional<AudioBlock>> Next() override {
    while (!packets_.empty()) {
      ASSIGN_OR_RETURN(AudioBlock block, Step());
      if (!block.samples.empty()) return block;
    }
    if (finished_) RETURN_IF_ERROR(timeline_.CheckSomeDecoded());
    return std::nullopt;
  }

  int damaged_count() const override { return timeline_.concealed_count(); }

 private:
  absl::StatusOr<AudioBlock> Step() {
    if (v1::OpusPacket& next = packets_.front(); next.has_offset()) {
      RETURN_IF_ERROR(CheckOffset(FromProto(next.offset())));
      const int64_t position = DurationToSamples(FromProto(next.offset()));
      next.clear_offset();
      // A packet that comes twice, or after its place was concealed, has no room left.
      if (position <= last_position_) next.clear_data();
      last_position_ = std::max(last_position_, position);
      if (next.follows_loss()) return timeline_.ConcealTo(position, next.data());
      timeline_.SkipTo(position);
    }
    const v1::OpusPacket packet = std::move(packets_.front());
    packets_.pop_front();
    return timeline_.Decode(packet.data());
  }

  OpusTimeline timeline_;
  std::deque<v1::OpusPacket> packets_;
  int64_t last_position_ = -1;
  bool finished_ = false;
};

absl::Status NameUnsupported(std::string_view start) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(start[i]); };
  std::string_view name = "neither Ogg nor WebM";
  if (start.substr(4, 4) == "ftyp" || (byte(0) == 0xFF && (byte(1) & 0xF6) == 0xF0)) {
    name = "AAC or MP4";
  } else if (start.starts_with("RIFF") || start.starts_with("RF64")) {
    name = "WAV";
  } else if (start.starts_with("fLaC")) {
    name = "FLAC";
  } else if (start.starts_with("ID3") || (byte(0) == 0xFF && byte(1) >= 0xE0)) {
    name = "MP3";
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "the audio is ", name, "; send Opus in Ogg or WebM, with its header, or send PCM"));
}

class ContainerDecoder : public AudioDecoder {
 public:
  explicit ContainerDecoder(OpusTimeline timeline) : timeline_(std::move(timeline)) {}

  absl::Status Push(const v1::AudioChunk& chunk) override {
    if (!chunk.packets().empty()) {
      return absl::InvalidArgumentError("ENCODING_OPUS_CONTAINER takes `data`, not `packets`");
    }
    if (demuxer_) {
      demuxer_->Push(chunk.data());
      return absl::OkStatus();
    }
    start_ += chunk.data();
    if (start_.size() < 8) return absl::OkStatus();
    if (start_.starts_with("OggS")) demuxer_ = MakeOggDemuxer();
    if (start_.starts_with("\x1A\x45\xDF\xA3")) demuxer_ = MakeWebmDemuxer();
    if (!demuxer_) return NameUnsupported(start_);
    demuxer_->Push(start_);
    start_ = std::string();
    return absl::OkStatus();
  }

  void Finish() override { finished_ = true; }

  absl::StatusOr<std::optional<AudioBlock>> Next() override {
    while (demuxer_) {
      ASSIGN_OR_RETURN(const std::optional<Packet> packet, demuxer_->Next());
      if (!packet) break;
      if (packet->is_head) {
        RETURN_IF_ERROR(timeline_.Configure(packet->data));
        origin_.reset();
        continue;
      }
      if (packet->position) RETURN_IF_ERROR(FollowGap(*packet->position / kDecimation));
      const int64_t lead = std::min<int64_t>(packet->lead / kDecimation, kLongestPacketSamples);
      // The container's times count padding, which must not look like a gap afterwards.
      if (origin_) *origin_ -= std::max<int64_t>(lead - timeline_.pre_skip(), 0);
      ASSIGN_OR_RETURN(AudioBlock block,
                       timeline_.Decode(packet->data, lead, packet->trim / kDecimation));
      if (!block.samples.empty()) return block;
    }
    if (finished_ && (demuxer_ ? !demuxer_->AtBoundary() : !start_.empty())) {
      return absl::InvalidArgumentError(
          absl::StrCat("the recording is cut short after ",
                       absl::FormatDuration(SamplesToDuration(timeline_.position()))));
    }
    if (finished_) RETURN_IF_ERROR(timeline_.CheckSomeDecoded());
    return std::nullopt;
  }

  int damaged_count() const override {
    return timeline_.concealed_count() + (demuxer_ ? demuxer_->damaged_count() : 0);
  }

 private:
  static constexpr int kDecimation = kOpusRateHz / kTimelineRateHz;

  // A container's times may start anywhere, as when it resumes, so only their steps count.
  absl::Status FollowGap(int64_t container_position) {
    if (!origin_) {
      // They also count the pre-skip. The usual few milliseconds pass as jitter, and must: `ingest`
      // derives ids from the lengths of files, so a length may not change between releases.
      const int64_t skip = timeline_.pre_skip() > kJitterSamples / 2 ? timeline_.pre_skip() : 0;
      origin_ = timeline_.position() - skip - container_position;
    }
    const int64_t position = *origin_ + container_position;
    if (position <= timeline_.position() + kJitterSamples) return absl::OkStatus();
    RETURN_IF_ERROR(CheckOffset(SamplesToDuration(position)));
    timeline_.SkipTo(position);
    return absl::OkStatus();
  }

  OpusTimeline timeline_;
  std::string start_;  // The first bytes, until they tell the container.
  std::unique_ptr<Demuxer> demuxer_;
  std::optional<int64_t> origin_;
  bool finished_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<AudioDecoder>> MakeContainerDecoder(int64_t start) {
  ASSIGN_OR_RETURN(OpusTimeline timeline, OpusTimeline::Create(start));
  return std::make_unique<ContainerDecoder>(std::move(timeline));
}

absl::StatusOr<std::unique_ptr<AudioDecoder>> MakePacketDecoder(int64_t start) {
  ASSIGN_OR_RETURN(OpusTimeline timeline, OpusTimeline::Create(start));
  return std::make_unique<PacketDecoder>(std::move(timeline));
}

}  // namespace earwitness
