#include "client/cpp/container_splitter.h"

#include <opus.h>

#include <algorithm>
#include <utility>

#include "client/cpp/audio_format.h"
#include "proto/support/ebml.h"

namespace earwitness {
namespace {

// Bounds what is held back while waiting for the end of an element or a header.
constexpr size_t kMaxHeldBytes = 8 << 20;

// RFC 3533, section 6.
constexpr uint8_t kOggContinued = 1;
constexpr uint8_t kOggFullSegment = 255;
constexpr int kGranuleRateHz = 48000;

absl::Duration GranuleDuration(int64_t granules) {
  return absl::Seconds(granules) / kGranuleRateHz;
}

// The length of the packets that end on a page, at 48 kHz.
int64_t PageGranules(std::string_view lacing, std::string_view body) {
  int64_t granules = 0;
  size_t size = 0;
  for (const char segment : lacing) {
    size += static_cast<uint8_t>(segment);
    if (static_cast<uint8_t>(segment) == kOggFullSegment) continue;
    granules +=
        std::max(0, opus_packet_get_nb_samples(reinterpret_cast<const unsigned char*>(body.data()),
                                               static_cast<opus_int32>(size), kGranuleRateHz));
    body.remove_prefix(std::exchange(size, 0));
  }
  return granules;
}

}  // namespace

std::vector<ContainerPiece> ContainerSplitter::Push(std::string_view bytes) {
  pending_.append(bytes);
  std::vector<ContainerPiece> pieces;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    std::optional<ResumePoint> resume;
    const size_t size = Measure(rest, resume);
    if (size == 0) break;
    if (!std::exchange(started_, true)) resume = ResumePoint{};
    if (resume || pieces.empty()) pieces.push_back({.resume = std::move(resume)});
    pieces.back().bytes.append(rest.substr(0, size));
    if (header_ == nullptr && kind_ != Kind::kOpaque) growing_header_.append(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  pending_.erase(0, pending_.size() - rest.size());
  return pieces;
}

size_t ContainerSplitter::Measure(std::string_view bytes, std::optional<ResumePoint>& resume) {
  if (kind_ == Kind::kUnknown) kind_ = bytes[0] == 'O' ? Kind::kOgg : Kind::kWebm;
  if (kind_ == Kind::kOpaque || growing_header_.size() > kMaxHeldBytes) return GiveUp(bytes);
  return kind_ == Kind::kOgg ? MeasureOggPage(bytes, resume) : MeasureWebmElement(bytes, resume);
}

size_t ContainerSplitter::GiveUp(std::string_view bytes) {
  kind_ = Kind::kOpaque;
  return bytes.size();
}

void ContainerSplitter::EndHeader() {
  if (header_ == nullptr) {
    header_ = std::make_shared<const std::string>(std::exchange(growing_header_, ""));
  }
}

size_t ContainerSplitter::MeasureOggPage(std::string_view bytes,
                                         std::optional<ResumePoint>& resume) {
  if (bytes.size() < kOggHeaderBytes) return 0;
  const size_t size = OggPageBytes(bytes);
  if (size == 0 && bytes.starts_with("OggS")) return 0;
  if (!bytes.starts_with("OggS") || !HasRightChecksum(bytes.substr(0, size))) {
    // Nothing on a damaged page can be believed. The last bytes may begin the next one.
    return std::min(bytes.find("OggS", 1), bytes.size() - 3);
  }

  const size_t segments = static_cast<uint8_t>(bytes[kOggHeaderBytes - 1]);
  const std::string_view lacing = bytes.substr(kOggHeaderBytes, segments);
  const std::string_view body = bytes.substr(0, size).substr(kOggHeaderBytes + segments);
  const auto flags = static_cast<uint8_t>(bytes[5]);
  const auto granule = static_cast<int64_t>(LittleEndian(bytes.substr(6, 8)));
  const std::string_view serial = bytes.substr(14, 4);
  if ((flags & kOggFirstPage) != 0 && body.starts_with("OpusHead") && body.size() >= 12) {
    link_start_ = duration_;
    serial_ = serial;
    header_ = nullptr;
    header_packets_ = 0;
    pre_skip_ = static_cast<int64_t>(LittleEndian(body.substr(10, 2)));
    first_granule_.reset();
  }
  if (serial != serial_) return size;
  if (header_packets_ < 2) {
    for (const char segment : lacing) {
      if (static_cast<uint8_t>(segment) != kOggFullSegment) ++header_packets_;
    }
    return size;
  }
  EndHeader();
  // A decoder drops the pre-skip after every header, so what it plays first lies that much later.
  if (first_granule_ && (flags & kOggContinued) == 0) {
    resume = ResumePoint{link_start_ + GranuleDuration(granule_ - *first_granule_), header_};
  }
  if (granule >= 0) {
    // A stream that was joined midway does not count from zero.
    if (!first_granule_)
      first_granule_ = std::max<int64_t>(0, granule - PageGranules(lacing, body));
    granule_ = std::max(granule, *first_granule_);
    duration_ =
        link_start_ + GranuleDuration(std::max<int64_t>(0, granule_ - *first_granule_ - pre_skip_));
  }
  return size;
}

size_t ContainerSplitter::MeasureWebmElement(std::string_view bytes,
                                             std::optional<ResumePoint>& resume) {
  const std::optional<ebml::Element> element = ebml::ReadElement(bytes);
  if (!element) return 0;
  // The children of these are read as they come, since a live stream does not know their size.
  if (element->id == ebml::kSegment || element->id == ebml::kInfo ||
      element->id == ebml::kBlockGroup) {
    return element->header_bytes;
  }
  if (element->id == ebml::kCluster)
    return MeasureWebmCluster(bytes, element->header_bytes, resume);
  if (element->id == 0 || element->id > UINT32_MAX || element->body_bytes > kMaxHeldBytes)
    return GiveUp(bytes);
  const size_t size = element->header_bytes + element->body_bytes;
  if (bytes.size() < size) return 0;
  const std::string_view body = bytes.substr(element->header_bytes, element->body_bytes);
  if (element->id == ebml::kTimestampScale) {
    tick_ = absl::Nanoseconds(static_cast<uint32_t>(ebml::Unsigned(body)));
  } else if ((element->id == ebml::kSimpleBlock || element->id == ebml::kBlock) &&
             body.size() >= 3) {
    const auto ticks = static_cast<int16_t>(ebml::Unsigned(body.substr(1, 2)));
    duration_ = std::max(duration_, tick_ * (cluster_ticks_ + ticks));
  }
  return size;
}

// A cluster's piece runs to the end of its timestamp, which comes first but for a checksum.
size_t ContainerSplitter::MeasureWebmCluster(std::string_view bytes, size_t start,
                                             std::optional<ResumePoint>& resume) {
  constexpr size_t kMaxStart = 32;
  constexpr uint64_t kMaxTicks = uint64_t{1} << 48;
  while (true) {
    const std::optional<ebml::Element> child = ebml::ReadElement(bytes.substr(start));
    if (!child) return 0;
    if ((child->id != ebml::kCrc && child->id != ebml::kTimestamp) || child->body_bytes > 8 ||
        start > kMaxStart) {
      return GiveUp(bytes);
    }
    const size_t end = start + child->header_bytes + child->body_bytes;
    if (bytes.size() < end) return 0;
    if (child->id == ebml::kTimestamp) {
      const auto ticks = static_cast<int64_t>(std::min(
          kMaxTicks, ebml::Unsigned(bytes.substr(start + child->header_bytes, child->body_bytes))));
      EndHeader();
      if (!first_cluster_ticks_) first_cluster_ticks_ = ticks;
      cluster_ticks_ = ticks - *first_cluster_ticks_;
      if (cluster_ticks_ > 0) resume = ResumePoint{tick_ * cluster_ticks_, header_};
      return end;
    }
    start = end;
  }
}

}  // namespace earwitness
