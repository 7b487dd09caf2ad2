#include "server/ingest/stream/stream_presence.h"

#include <algorithm>

#include "storage/cluster/cluster.h"
#include "storage/cluster/presences.h"

namespace earwitness {
namespace {

// A room goes on ringing after its loudspeaker stops.
constexpr absl::Duration kEcho = absl::Milliseconds(200);
constexpr int kMostSharedSpans = 32;

}  // namespace

StreamPresence::StreamPresence(IngestContext& context, uint64_t space, uint64_t connection,
                               const std::string& device)
    : context_(context), space_(space), connection_(connection) {
  shared_.set_device(device);
  Share(/*at_once=*/true);
}

void StreamPresence::SetPlaying(stored::Role role, bool playing, absl::Time time) {
  has_played_ = true;
  context_.live.SetPlaying(space_, connection_, role, playing, playing ? time : time + kEcho,
                           context_.store.Stamp());
  Share(/*at_once=*/shared_.has_device());
}

void StreamPresence::Close(absl::Time time) {
  shared_.clear_device();
  if (!has_played_) return Share(/*at_once=*/false);
  SetPlaying(stored::ROLE_ASSISTANT, false, time);
  SetPlaying(stored::ROLE_MEDIA, false, time);
}

void StreamPresence::Share(bool at_once) {
  Cluster* cluster = context_.store.cluster();
  if (cluster == nullptr) return;
  shared_.clear_playback();
  const std::vector<PlaybackSpan> spans =
      context_.live.Playback(space_, absl::InfinitePast(), absl::InfiniteFuture());
  for (auto span = spans.rbegin(); span != spans.rend(); ++span) {
    const bool ended = span->end != absl::InfiniteFuture();
    if (span->connection != connection_ || (ended && shared_.playback_size() >= kMostSharedSpans)) {
      continue;
    }
    stored::Presence::Playback& playback = *shared_.add_playback();
    playback.set_role(span->role);
    playback.set_start_time_us(absl::ToUnixMicros(span->start));
    if (ended) playback.set_end_time_us(absl::ToUnixMicros(span->end));
  }
  cluster->presences().Set(space_, connection_, shared_);
  // Should this fail, it is stored when it is next renewed.
  if (at_once) cluster->presences().Flush().IgnoreError();
}

std::vector<PlaybackSpan> StreamPresence::Playback(absl::Time start, absl::Time end) const {
  std::vector<PlaybackSpan> spans = context_.live.Playback(space_, start, end);
  Cluster* cluster = context_.store.cluster();
  if (cluster == nullptr) return spans;
  // If the database is away, the commit that follows fails too.
  const auto others = cluster->presences().OfOthers(space_);
  if (!others.ok()) return spans;
  for (const stored::Presence& other : *others) {
    for (const stored::Presence::Playback& playback : other.playback()) {
      PlaybackSpan span{.role = playback.role(),
                        .start = absl::FromUnixMicros(playback.start_time_us())};
      if (playback.has_end_time_us()) span.end = absl::FromUnixMicros(playback.end_time_us());
      // This daemon remembers the spans of its own connections that have closed.
      const bool known = std::ranges::any_of(spans, [&](const PlaybackSpan& own) {
        return own.role == span.role && absl::ToUnixMicros(own.start) == playback.start_time_us();
      });
      if (!known && span.start < end && span.end > start) spans.push_back(span);
    }
  }
  return spans;
}

}  // namespace earwitness
