#include <ogg/ogg.h>
#include <opus.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "proto/support/status_macros.h"
#include "server/audio/demuxer.h"

namespace earwitness {
namespace {

// Comment headers may hold cover art; anything longer is no packet of ours.
constexpr long kLongestPacketBytes = 16 << 20;

class OggDemuxer : public Demuxer {
 public:
  OggDemuxer() {
    ogg_sync_init(&sync_);
    ogg_stream_init(&stream_, 0);
  }
  OggDemuxer(const OggDemuxer&) = delete;
  OggDemuxer& operator=(const OggDemuxer&) = delete;
  ~OggDemuxer() override {
    ogg_stream_clear(&stream_);
    ogg_sync_clear(&sync_);
  }

  void Push(std::string_view bytes) override {
    if (bytes.empty()) return;
    std::memcpy(ogg_sync_buffer(&sync_, std::ssize(bytes)), bytes.data(), bytes.size());
    ogg_sync_wrote(&sync_, std::ssize(bytes));
  }

  absl::StatusOr<std::optional<Packet>> Next() override {
    while (packets_.empty()) {
      ogg_page page;
      const int found = ogg_sync_pageout(&sync_, &page);
      if (found == 0) return std::nullopt;
      // Bytes that are no page were skipped. The next page's position shows what was lost.
      if (found > 0) {
        // A tag may lie between two recordings that were joined.
        if (damaged_ && !(ended_ && ogg_page_bos(&page) != 0)) ++lost_count_;
        RETURN_IF_ERROR(ReadPage(page));
      }
      damaged_ = found < 0;
    }
    Packet packet = std::move(packets_.front());
    packets_.pop_front();
    return packet;
  }

  // Taggers append bytes after the last page, and a live recording has no last page.
  bool AtBoundary() const override {
    const std::string_view rest(reinterpret_cast<const char*>(sync_.data) + sync_.returned,
                                sync_.fill - sync_.returned);
    return found_opus_ && (ended_ ? !rest.starts_with("OggS") : rest.empty() && !damaged_);
  }

  int damaged_count() const override { return lost_count_; }

 private:
  absl::Status ReadPage(ogg_page& page) {
    if (ogg_page_bos(&page) != 0) {
      const std::string_view body(reinterpret_cast<const char*>(page.body), page.body_len);
      // Streams that start together are multiplexed: keep to the first Opus one.
      if (!body.starts_with("OpusHead") || (found_opus_ && packet_count_ == 1)) {
        return absl::OkStatus();
      }
      ogg_stream_reset_serialno(&stream_, ogg_page_serialno(&page));
      found_opus_ = true;
      packet_count_ = 0;
      end_.reset();
    } else if (!found_opus_) {
      return absl::InvalidArgumentError(
          "the Ogg stream has no Opus header; send Opus, and resend the header when resuming");
    }
    if (ogg_stream_pagein(&stream_, &page) != 0) return absl::OkStatus();
    if (stream_.body_fill - stream_.body_returned > kLongestPacketBytes) {
      return absl::InvalidArgumentError("an Ogg packet is longer than 16 MiB");
    }
    ended_ = ogg_page_eos(&page) != 0;
    TakePackets(ogg_page_granulepos(&page));
    return absl::OkStatus();
  }

  static int64_t Length(const std::string& data) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(data.data());
    return data.empty() ? 0
                        : std::max(opus_packet_get_nb_samples(bytes, data.size(), kOpusRateHz), 0);
  }

  // `granule` is where the page's last whole packet ends.
  void TakePackets(int64_t granule) {
    int64_t length = 0;
    ogg_packet packet;
    while (const int found = ogg_stream_packetout(&stream_, &packet)) {
      if (found < 0) {
        // A resumed stream leaves out the pages between its header and its first audio.
        if (packet_count_ > 2 && !damaged_) ++lost_count_;
        // The page that was lost held the comments, so what comes next is audio.
        if (packet_count_ == 1) ++packet_count_;
        continue;
      }
      if (++packet_count_ == 2) continue;  // The comments.
      packets_.push_back({.is_head = packet_count_ == 1,
                          .data = {reinterpret_cast<const char*>(packet.packet),
                                   static_cast<size_t>(packet.bytes)}});
      if (packet_count_ > 1) length += Length(packets_.back().data);
    }
    if (length == 0 || granule < 0 || packets_.front().is_head) return;
    // A last page that ends early has padding to trim.
    const int64_t start = std::max(granule - length, end_.value_or(0));
    packets_.front().position = start;
    int64_t excess = ended_ ? start - granule + length : 0;
    for (auto last = packets_.rbegin(); excess > 0 && last != packets_.rend(); ++last) {
      last->trim = std::min(excess, Length(last->data));
      excess -= last->trim;
    }
    end_ = granule;
  }

  ogg_sync_state sync_{};
  ogg_stream_state stream_{};
  std::deque<Packet> packets_;
  int64_t packet_count_ = 0;  // In this link of the chain.
  std::optional<int64_t> end_;
  int lost_count_ = 0;
  bool found_opus_ = false;
  bool ended_ = false;
  bool damaged_ = false;
};

}  // namespace

std::unique_ptr<Demuxer> MakeOggDemuxer() { return std::make_unique<OggDemuxer>(); }

}  // namespace earwitness
