#include "server/ingest/stream/stream_log.h"

#include <algorithm>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/ingest/commit/queries.h"
#include "server/ingest/commit/record_writer.h"

namespace earwitness {
namespace {

constexpr int kReplaysInStep = 64;
constexpr size_t kMostWordless = 32;
// Utterances this close together are one question.
constexpr absl::Duration kLongestPauseInQuery = absl::Seconds(3);
// A device that comes back within this was listening all along. The latest spans are looked at.
constexpr int64_t kLongestListeningGapUs = 2'000'000;
constexpr int kMostSpansToJoin = 32;

// These round so that a position survives the trip: a sample lasts 62.5 microseconds.
int64_t ToMicros(int64_t position) {
  return absl::ToInt64Microseconds(SamplesToDuration(position));
}
int64_t ToPosition(int64_t micros) { return DurationToSamples(absl::Microseconds(micros + 1)); }

// Whether two hearings of a stream found the same thing.
bool Coincide(Range a, Range b) {
  return (a.begin == b.begin && a.end == b.end) || a.Overlap(b) * 2 > a.size();
}

absl::Status TakenOver() {
  return absl::AbortedError("a newer connection has taken over this stream_id");
}

}  // namespace

StreamLog::StreamLog(IngestContext& context, std::shared_ptr<Space> space,
                     const v1::ListenStart& start, Visibility visibility)
    : context_(context),
      space_(std::move(space)),
      visibility_(visibility),
      connection_(context.store.NewId()),
      session_(start.session()),
      device_(start.device()),
      metadata_(start.metadata()),
      despite_pause_(start.despite_pause()),
      include_forgotten_(start.include_forgotten()),
      client_transcribes_(start.client_transcribes()),
      detect_queries_(start.detect_queries()),
      offset_(DurationToSamples(FromProto(start.offset()))) {}

StreamLog::~StreamLog() { context_.live.Release(stream_.stream_key(), connection_); }

absl::StatusOr<std::unique_ptr<StreamLog>> StreamLog::Open(IngestContext& context,
                                                           const v1::ListenStart& start,
                                                           Visibility visibility) {
  ASSIGN_OR_RETURN(std::shared_ptr<Space> space,
                   context.store.FindOrCreate(start.space(), start.time_zone()));
  auto log = absl::WrapUnique(new StreamLog(context, std::move(space), start, visibility));
  // As a write, so that no commit of an older connection comes between reading and claiming.
  RETURN_IF_ERROR(
      log->space_->Write([&](const SpaceView& view) { return log->Resume(view, start); }).status());
  return log;
}

absl::StatusOr<stored::Change> StreamLog::Resume(const SpaceView& view,
                                                 const v1::ListenStart& start) {
  Store& store = context_.store;
  space_id_ = view->head().id();
  stream_.set_opened_stamp(store.Stamp());
  stream_.set_start_time_us(absl::ToUnixMicros(start.has_start_time()
                                                   ? FromProto(start.start_time())
                                                   : store.Now() - SamplesToDuration(offset_)));
  if (!start.source_digest().empty()) {
    stream_.set_content_key(view.Key("content", start.source_digest()));
  }
  std::optional<stored::Stream> old;
  if (!start.stream_id().empty()) {
    stream_.set_stream_key(view.Key("stream", start.stream_id()));
    ASSIGN_OR_RETURN(old, view.FindStream(stream_.stream_key()));
    // A connection claimed it, and stored nothing.
    if (old && old->opened_stamp() == 0) old.reset();
    if (old && old->content_key() != 0 && stream_.content_key() != 0 &&
        old->content_key() != stream_.content_key()) {
      return absl::AlreadyExistsError(
          absl::StrCat("stream_id \"", absl::Utf8SafeCEscape(start.stream_id()),
                       "\" was used before for other content; give this stream a new id"));
    }
    if (old) stream_ = *old;
    if (store.cluster() != nullptr) stream_.set_connection(connection_);
    context_.live.Claim(stream_.stream_key(), connection_);
    FindStored(view);
    ASSIGN_OR_RETURN(const auto forgotten, view.ForgottenRanges(stream_.stream_key()));
    for (const stored::Source& source : forgotten) {
      const Range range = {ToPosition(source.start_us()), ToPosition(source.end_us())};
      if (range.end > offset_ || range.begin >= offset_) forgotten_.push_back(range);
    }
    if (!include_forgotten_) forgotten_count_ = static_cast<int>(forgotten_.size());
  }
  durable_ = durable_at_open_ = ToPosition(stream_.durable_us());
  resume_ = include_forgotten_ && !forgotten_.empty() ? offset_ : std::max(offset_, durable_);
  future_ = IsFuture(store, origin() + SamplesToDuration(offset_));
  StartListening(*view);

  // The start time must outlast a live connection that drops before its first commit.
  stored::Change change;
  if (stream_.stream_key() == 0) return change;
  if (old ? store.cluster() != nullptr : start.source_digest().empty()) {
    *change.mutable_stream() = stream_;
  } else if (store.cluster() != nullptr) {
    change.mutable_stream()->set_stream_key(stream_.stream_key());
    change.mutable_stream()->set_connection(connection_);
  }
  return change;
}

void StreamLog::FindStored(const SpaceView& view) {
  const SpaceIndex& index = *view;
  const absl::Span<const Row> rows = index.rows();
  const absl::Time from = origin() + SamplesToDuration(offset_) - kSessionGap;
  const auto time_of = [&](Row row) { return index.capture_time(row); };
  for (auto it = std::ranges::lower_bound(rows, from, {}, time_of); it != rows.end(); ++it) {
    const Row row = *it;
    if (view.stream_key(row) != stream_.stream_key()) continue;
    const int64_t begin = ToPosition(absl::ToInt64Microseconds(index.capture_time(row) - origin()));
    const Range range = {begin, begin + ToPosition(absl::ToInt64Microseconds(index.duration(row)))};
    if (range.end > offset_ || range.begin >= offset_) {
      stored_.push_back({index.id(row), range, index.has_speech(row)});
    }
  }
  replay_.assign(stored_.begin(), stored_.end());
}

void StreamLog::StartListening(const SpaceIndex& index) {
  const int64_t start_us = stream_.start_time_us() + ToMicros(std::max(offset_, durable_));
  listening_.set_id(connection_);
  listening_.set_device(device_);
  listening_.set_start_time_us(start_us);
  listening_.set_end_time_us(start_us);
  int looked = 0;
  for (auto it = index.listening().rbegin();
       it != index.listening().rend() && looked++ < kMostSpansToJoin; ++it) {
    const stored::Listening& span = it->second;
    if (span.device() == device_ && span.start_time_us() <= start_us &&
        start_us <= span.end_time_us() + kLongestListeningGapUs) {
      listening_.set_id(span.id());
      break;
    }
  }
}

void StreamLog::KeepListening(const SpaceIndex& index, int64_t end_us, stored::Change& change) {
  // If the span is forgotten, the next one starts from here.
  const auto move_to = [&](int64_t time_us) {
    listening_.set_start_time_us(time_us);
    listening_.set_end_time_us(time_us);
  };
  const auto extend_to = [&](int64_t time_us) {
    if (time_us <= listening_.end_time_us()) return;
    stored::Listening& span = *change.add_put_listening() = listening_;
    const auto old = index.listening().find(span.id());
    if (old != index.listening().end()) span = old->second;
    span.set_end_time_us(std::max(span.end_time_us(), time_us));
    move_to(time_us);
  };
  for (const stored::Pause& pause : index.settings().pauses()) {
    if (despite_pause_ || pause.end_time_us() <= listening_.end_time_us() ||
        std::max(pause.start_time_us(), listening_.end_time_us()) >= end_us) {
      continue;
    }
    extend_to(pause.start_time_us());
    listening_.set_id(context_.store.NewId());
    move_to(std::min(pause.end_time_us(), end_us));
  }
  extend_to(end_us);
}

absl::Status StreamLog::CheckOwner() const {
  if (stream_.stream_key() == 0 || context_.live.Owns(stream_.stream_key(), connection_)) {
    return absl::OkStatus();
  }
  return TakenOver();
}

absl::Status StreamLog::CheckOwner(const SpaceView& view) const {
  RETURN_IF_ERROR(CheckOwner());
  if (stream_.stream_key() == 0 || context_.store.cluster() == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto stream, view.FindStream(stream_.stream_key()));
  return stream && stream->connection() == connection_ ? absl::OkStatus() : TakenOver();
}

bool StreamLog::IsKnown(Range range, bool speech) const {
  const auto same = [&](const Stretch& old) {
    return old.speech == speech && Coincide(range, old.range);
  };
  if (std::ranges::any_of(stored_, same)) return true;
  // Storage turns forgotten speech away too, but would count it a second time.
  if (std::ranges::any_of(forgotten_, [&](Range old) { return Coincide(range, old); })) {
    return !include_forgotten_;
  }
  return range.begin < durable_at_open_ && range.end <= durable_at_open_;
}

absl::Status StreamLog::Reply(const RecordReader& reader, const Stretch& stretch, int64_t detected,
                              std::vector<v1::ListenResponse>& replies) const {
  const Row row = reader.view()->Find(stretch.id);
  if (row == kNoRow || !reader.Visible(row)) return absl::OkStatus();
  v1::StoredRecord& stored = *replies.emplace_back().mutable_stored();
  *stored.mutable_record() = reader.Render(row);
  *stored.mutable_end_offset() = ToProto(SamplesToDuration(stretch.range.end));
  *stored.mutable_detected_offset() = ToProto(SamplesToDuration(detected));
  if (!detect_queries_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::TurnKind kind, KindToReport(context_, stored.record(), stretch.kind));
  stored.set_kind(kind);
  return absl::OkStatus();
}

absl::Status StreamLog::Replay(std::vector<v1::ListenResponse>& replies) {
  ASSIGN_OR_RETURN(const SpaceView view, space_->Read());
  const RecordReader reader(view, visibility_);
  for (int n = 0; n < kReplaysInStep && !replay_.empty(); ++n, replay_.pop_front()) {
    RETURN_IF_ERROR(Reply(reader, replay_.front(), replay_.front().range.end, replies));
  }
  return absl::OkStatus();
}

RecordId StreamLog::TakeWordless(const Draft& draft) {
  if (!draft.record.text_supplied()) return 0;
  const auto it = std::ranges::find_if(
      wordless_, [&](const Stretch& old) { return Coincide(old.range, draft.range); });
  if (it == wordless_.end()) return 0;
  const RecordId id = it->id;
  wordless_.erase(it);
  return id;
}

absl::StatusOr<std::vector<RecordId>> StreamLog::Commit(std::vector<Draft> drafts, int64_t durable,
                                                        int64_t heard_until,
                                                        std::vector<v1::ListenResponse>& replies) {
  if (detect_queries_) RETURN_IF_ERROR(DetectQueries(context_, absl::MakeSpan(drafts)));
  const StageTimer timer(context_.meters, Stage::kCommit);
  durable = std::max(durable, durable_);
  std::vector<std::pair<Stretch, int64_t>> written;
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    RETURN_IF_ERROR(CheckOwner(view));
    stored::Change change;
    RecordWriter writer(context_, view, sessions_, visibility_.only_voice, change);
    for (Draft& draft : drafts) {
      stored::Record& record = draft.record;
      Stretch stretch = {TakeWordless(draft), draft.range, record.has_speech(), draft.kind};
      const int64_t detected = draft.detected;
      if (stretch.id != 0) {
        RETURN_IF_ERROR(writer.Amend(stretch.id, draft));
      } else {
        PlaceDraft(origin(), draft);
        if (!despite_pause_ && InPause(context_.store, view->settings(), record)) {
          ++paused_count_;
          continue;
        }
        SetMetadata(metadata_, record);
        record.set_session(session_);
        record.set_device(device_);
        record.set_captured_in_future(future_);
        stored::Source& source = *record.mutable_source();
        source.set_stream_key(stream_.stream_key());
        source.set_opened_stamp(stream_.opened_stamp());
        source.set_start_us(ToMicros(draft.range.begin));
        source.set_end_us(std::max(ToMicros(draft.range.end), source.start_us() + 1));
        const bool wordless = client_transcribes_ && stretch.speech && !record.text_supplied();
        RETURN_IF_ERROR(writer.Add(draft));
        stretch.id = change.add_records().rbegin()->record().id();
        if (wordless) wordless_.push_back(stretch);
        if (wordless_.size() > kMostWordless) wordless_.pop_front();
      }
      written.emplace_back(stretch, detected);
    }
    RETURN_IF_ERROR(writer.Finish());
    if (!drafts.empty()) change.set_include_forgotten(include_forgotten_);
    if (stream_.stream_key() != 0 && (durable > durable_ || !drafts.empty())) {
      *change.mutable_stream() = stream_;
      change.mutable_stream()->set_durable_us(ToMicros(durable));
    }
    KeepListening(*view, stream_.start_time_us() + ToMicros(heard_until), change);
    return change;
  };
  ASSIGN_OR_RETURN(const Applied applied, space_->Write(make));
  durable_ = durable;
  forgotten_count_ += applied.forgotten;
  context_.meters.records += std::ssize(applied.added);

  std::vector<RecordId> speech;
  if (written.empty()) return speech;
  ASSIGN_OR_RETURN(const SpaceView view, space_->Read());
  const RecordReader reader(view, visibility_);
  for (const auto& [stretch, detected] : written) {
    const size_t before = replies.size();
    RETURN_IF_ERROR(Reply(reader, stretch, detected, replies));
    if (stretch.speech && replies.size() > before) speech.push_back(stretch.id);
  }
  return speech;
}

absl::Status StreamLog::MarkQuery(absl::Span<const RecordId> turn) {
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    std::optional<absl::Time> next_start;
    for (auto id = turn.rbegin(); id != turn.rend(); ++id) {
      const Row row = view->Find(*id);
      if (row == kNoRow) continue;
      if (next_start && (view->role(row) != stored::ROLE_PERSON ||
                         *next_start - view->end_time(row) > kLongestPauseInQuery)) {
        break;
      }
      next_start = view->capture_time(row);
      if (view->query(row)) continue;
      ASSIGN_OR_RETURN(*change.add_update_records(), view.Load(*id));
      change.mutable_update_records()->rbegin()->set_query(true);
    }
    return change;
  };
  return space_->Write(make).status();
}

}  // namespace earwitness
