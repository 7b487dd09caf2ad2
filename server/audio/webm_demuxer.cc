// Reads WebM as browsers stream it: the elements that hold others may have no size, so this walks
// into them without tracking where they end.

#include <algorithm>
#include <bit>
#include <deque>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/audio/demuxer.h"

namespace earwitness {
namespace {

enum Id : uint32_t {
  kEbml = 0x1A45DFA3,
  kSegment = 0x18538067,
  kInfo = 0x1549A966,
  kTimestampScale = 0x2AD7B1,
  kTracks = 0x1654AE6B,
  kTrackEntry = 0xAE,
  kTrackNumber = 0xD7,
  kCodecId = 0x86,
  kCodecPrivate = 0x63A2,
  kCluster = 0x1F43B675,
  kTimestamp = 0xE7,
  kSimpleBlock = 0xA3,
  kBlockGroup = 0xA0,
  kBlock = 0xA1,
  kDiscardPadding = 0x75A2,
};

constexpr uint64_t kLongestElementBytes = 16 << 20;

absl::Status Damaged(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("the WebM stream is damaged: ", what));
}

uint64_t Unsigned(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// EBML's variable-length integer, whose leading zeros give its width.
struct Varint {
  uint64_t value() const { return raw & Mask(); }
  bool unknown() const { return value() == Mask(); }
  uint64_t Mask() const { return (uint64_t{1} << (7 * width)) - 1; }

  uint64_t raw;
  int width;
};

// Consumes one; empty if `bytes` is too short, or starts with a zero.
std::optional<Varint> TakeVarint(std::string_view& bytes) {
  if (bytes.empty() || bytes[0] == 0) return std::nullopt;
  const int width = std::countl_zero(static_cast<uint8_t>(bytes[0])) + 1;
  if (bytes.size() < width) return std::nullopt;
  const Varint varint{Unsigned(bytes.substr(0, width)), width};
  bytes.remove_prefix(width);
  return varint;
}

// The first child with this id, in an element that is wholly in memory.
std::string_view Child(std::string_view parent, Id wanted) {
  while (const auto id = TakeVarint(parent)) {
    const auto size = TakeVarint(parent);
    if (!size || size->value() > parent.size()) break;
    if (id->raw == wanted) return parent.substr(0, size->value());
    parent.remove_prefix(size->value());
  }
  return {};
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
    const auto size = TakeVarint(body);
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
    std::string_view rest = all;
    const auto id = TakeVarint(rest);
    const auto size = id ? TakeVarint(rest) : std::nullopt;
    if (!size) {
      if (!rest.empty() && rest[0] == 0)
        return Damaged(absl::StrCat("no element at byte ", offset_));
      return false;
    }
    const size_t header = all.size() - rest.size();
    switch (id->raw) {
      case kCluster:
        if (track_ == 0) return NoOpusTrack();
        cluster_end_ = size->unknown() ? 0 : offset_ + header + size->value();
        [[fallthrough]];
      case kSegment:
      case kTracks:
        Advance(header);
        return true;
      case kEbml:
      case kInfo:
      case kTrackEntry:
      case kTimestamp:
      case kSimpleBlock:
      case kBlockGroup:
        if (size->value() > kLongestElementBytes) return Damaged("an element is over 16 MiB");
        if (rest.size() < size->value()) return false;
        RETURN_IF_ERROR(ReadBody(id->raw, rest.substr(0, size->value())));
        Advance(header + size->value());
        return true;
      default:
        if (size->unknown()) return Damaged(absl::StrCat("no size at byte ", offset_));
        skip_ = size->value();
        Advance(header);
        return true;
    }
  }

  absl::Status ReadBody(uint64_t id, std::string_view body) {
    switch (id) {
      case kEbml:
        track_ = 0;
        break;
      case kInfo:
        if (const uint64_t scale = Unsigned(Child(body, kTimestampScale))) tick_ns_ = scale;
        break;
      case kTrackEntry:
        ReadTrack(body);
        break;
      case kTimestamp:
        cluster_ticks_ = Unsigned(body);
        break;
      case kSimpleBlock:
        return ReadBlock(body, 0);
      default:
        return ReadBlock(Child(body, kBlock), Unsigned(Child(body, kDiscardPadding)));
    }
    return absl::OkStatus();
  }

  void ReadTrack(std::string_view entry) {
    const std::string_view codec = Child(entry, kCodecId);
    if (codec.starts_with("A_")) audio_codec_ = codec.substr(2, 32);
    if (track_ != 0 || !codec.starts_with("A_OPUS")) return;
    track_ = Unsigned(Child(entry, kTrackNumber));
    packets_.push_back({.is_head = true, .data = std::string(Child(entry, kCodecPrivate))});
  }

  absl::Status NoOpusTrack() const {
    if (audio_codec_.empty())
      return absl::InvalidArgumentError("the WebM stream has no audio track");
    return absl::InvalidArgumentError(absl::StrCat(
        "the WebM stream's audio is ", absl::CHexEscape(audio_codec_), "; convert it to Opus"));
  }

  absl::Status ReadBlock(std::string_view block, uint64_t padding_ns) {
    const auto track = TakeVarint(block);
    if (!track || block.size() < 3) return Damaged("a block has no header");
    if (track->value() != track_) return absl::OkStatus();
    const double ticks = cluster_ticks_ + static_cast<int16_t>(Unsigned(block.substr(0, 2)));
    ASSIGN_OR_RETURN(const auto frames, Unlace(block.substr(3), block[2] >> 1 & 3));
    for (const std::string_view frame : frames) packets_.push_back({.data = std::string(frame)});
    packets_.front().position = Samples(ticks * tick_ns_);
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
