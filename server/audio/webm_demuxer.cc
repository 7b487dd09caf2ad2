// Reads WebM as browsers stream it: the elements that hold others may have no size, so this walks
// into them without tracking where they end.

#include <algorithm>
#include <deque>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/support/ebml.h"
#include "proto/support/status_macros.h"
#include "server/audio/demuxer.h"

namespace earwitness {
namespace {

constexpr uint64_t kLongestElementBytes = 16 << 20;

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("the WebM stream is damaged: ", what));
}

// Splits a block's body into its frames. `lacing` is 0 for none, 1 Xiph, 2 fixed and 3 EBML.
absl::StatusOr<std::vector<std::string_view>> Unlace(std::string_view body, int lacing) {
  if (lacing == 0) return std::vector{body};
  if (body.empty()) return Damaged("a laced block is empty");
  const size_t count = static_cast<uint8_t>(body[0]) + 1;
  body.remove_prefix(1);
  std::vector<uint64_t> sizes(count - 1, lacing == 2 ? body.size() / count : 0);
  for (size_t i = 0; i < sizes.size() && lacing != 2; ++i) {
    for (uint8_t byte = 255; lacing == 1 && byte == 255 && !body.empty(); body.remove_prefix(1)) {
      byte = body[0];
      sizes[i] += byte;
    }
    if (lacing != 3) continue;
    const auto size = ebml::TakeVarint(body);
    if (!size) return Damaged("a block's lacing is cut short");
    sizes[i] = i == 0 ? size->value() : sizes[i - 1] + size->value() - size->Mask() / 2;
  }
  std::vector<std::string_view> frames;
  for (const uint64_t size : sizes) {
    if (size > body.size()) return Damaged("a frame is longer than its block");
    frames.push_back(body.substr(0, size));
    body.remove_prefix(size);
  }
  frames.push_back(body);
  return frames;
}

class WebmDemuxer : public Demuxer {
 public:
  void Push(std::string_view bytes) override {
    buffer_.erase(0, std::exchange(read_, 0));
    buffer_ += bytes;
  }

  absl::StatusOr<std::optional<Packet>> Next() override {
    while (packets_.empty()) {
      ASSIGN_OR_RETURN(const bool moved, ReadElement());
      if (!moved) return std::nullopt;
    }
    Packet packet = std::move(packets_.front());
    packets_.pop_front();
    return packet;
  }

  bool AtBoundary() const override {
    // Chrome ends every chunk, the last too, with the id of a block that is yet to come.
    const std::string_view rest = std::string_view(buffer_).substr(read_);
    return track_ != 0 && (rest.empty() || rest == "\xA3") && skip_ == 0 && offset_ >= cluster_end_;
  }

 private:
  void Advance(size_t bytes) {
    read_ += bytes;
    offset_ += bytes;
  }

  // Returns false when more bytes are needed.
  absl::StatusOr<bool> ReadElement() {
    const size_t skipped = std::min<uint64_t>(skip_, buffer_.size() - read_);
    skip_ -= skipped;
    Advance(skipped);
    const std::string_view all = std::string_view(buffer_).substr(read_);
    const std::optional<ebml::Element> element = ebml::ReadElement(all);
    if (!element) return false;
    if (element->id == 0) return Damaged(absl::StrCat("no element at byte ", offset_));
    const size_t header = element->header_bytes;
    const std::string_view rest = all.substr(header);
    switch (element->id) {
      case ebml::kCluster:
        if (track_ == 0) return NoOpusTrack();
        cluster_end_ = element->size_unknown ? 0 : offset_ + header + element->body_bytes;
        [[fallthrough]];
      case ebml::kSegment:
      case ebml::kTracks:
        Advance(header);
        return true;
      case ebml::kEbml:
      case ebml::kInfo:
      case ebml::kTrackEntry:
      case ebml::kTimestamp:
      case ebml::kSimpleBlock:
      case ebml::kBlockGroup:
        if (element->body_bytes > kLongestElementBytes) return Damaged("an element is over 16 MiB");
        if (rest.size() < element->body_bytes) return false;
        RETURN_IF_ERROR(ReadBody(element->id, rest.substr(0, element->body_bytes)));
        Advance(header + element->body_bytes);
        return true;
      default:
        if (element->size_unknown) return Damaged(absl::StrCat("no size at byte ", offset_));
        skip_ = element->body_bytes;
        Advance(header);
        return true;
    }
  }

  absl::Status ReadBody(uint64_t id, std::string_view body) {
    switch (id) {
      case ebml::kEbml:
        track_ = 0;
        break;
      case ebml::kInfo:
        if (const uint64_t scale = ebml::Unsigned(ebml::Child(body, ebml::kTimestampScale)))
          tick_ns_ = scale;
        break;
      case ebml::kTrackEntry:
        ReadTrack(body);
        break;
      case ebml::kTimestamp:
        cluster_ticks_ = ebml::Unsigned(body);
        break;
      case ebml::kSimpleBlock:
        return ReadBlock(body, 0);
      default:
        return ReadBlock(ebml::Child(body, ebml::kBlock),
                         ebml::Signed(ebml::Child(body, ebml::kDiscardPadding)));
    }
    return absl::OkStatus();
  }

  void ReadTrack(std::string_view entry) {
    const std::string_view codec = ebml::Child(entry, ebml::kCodecId);
    if (codec.starts_with("A_")) audio_codec_ = codec.substr(2, 32);
    if (track_ != 0 || !codec.starts_with("A_OPUS")) return;
    track_ = ebml::Unsigned(ebml::Child(entry, ebml::kTrackNumber));
    packets_.push_back(
        {.is_head = true, .data = std::string(ebml::Child(entry, ebml::kCodecPrivate))});
  }

  absl::Status NoOpusTrack() const {
    if (audio_codec_.empty())
      return absl::InvalidArgumentError("the WebM stream has no audio track");
    return absl::InvalidArgumentError(absl::StrCat(
        "the WebM stream's audio is ", absl::CHexEscape(audio_codec_), "; convert it to Opus"));
  }

  // Negative padding lies at the start of the block.
  absl::Status ReadBlock(std::string_view block, int64_t padding_ns) {
    const auto track = ebml::TakeVarint(block);
    if (!track || block.size() < 3) return Damaged("a block has no header");
    if (track->value() != track_) return absl::OkStatus();
    const double ticks = cluster_ticks_ + static_cast<int16_t>(ebml::Unsigned(block.substr(0, 2)));
    ASSIGN_OR_RETURN(const auto frames, Unlace(block.substr(3), block[2] >> 1 & 3));
    for (const std::string_view frame : frames) packets_.push_back({.data = std::string(frame)});
    packets_.front().position = Samples(ticks * tick_ns_);
    packets_.front().lead = Samples(-static_cast<double>(padding_ns));
    packets_.back().trim = Samples(static_cast<double>(padding_ns));
    return absl::OkStatus();
  }

  static int64_t Samples(double nanoseconds) {
    return static_cast<int64_t>(std::clamp(nanoseconds * kOpusRateHz / 1e9 + 0.5, 0.0, 1e18));
  }

  std::string buffer_;
  size_t read_ = 0;      // Within `buffer_`.
  uint64_t offset_ = 0;  // Within the stream.
  uint64_t skip_ = 0;
  uint64_t cluster_end_ = 0;
  uint64_t track_ = 0;
  std::string audio_codec_;
  double tick_ns_ = 1e6;
  double cluster_ticks_ = 0;
  std::deque<Packet> packets_;
};

}  // namespace

std::unique_ptr<Demuxer> MakeWebmDemuxer() { return std::make_unique<WebmDemuxer>(); }

}  // namespace earwitness
