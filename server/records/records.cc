#include "server/records/records.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "models/text/text_encoder.h"
#include "proto/support/paging.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/recall.h"
#include "server/records/checks.h"
#include "server/records/mishearings.h"
#include "server/speakers/annotations.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// Keeps a page of long records within what a client accepts.
constexpr size_t kMostPageBytes = 3 << 20;

// A place in the order of records, which stays put as others come and go.
using Place = std::pair<int64_t, RecordId>;

Place PlaceOf(const SpaceIndex& index, Row row) {
  return {absl::ToUnixMicros(index.capture_time(row)), index.id(row)};
}

std::string PageToken(Place place) {
  return absl::StrCat(place.first, ".", FormatId(place.second));
}

absl::StatusOr<Place> ParsePageToken(std::string_view token, bool newest_first) {
  if (token.empty()) return Place(newest_first ? kNever : kAlways, 0);
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(token, '.');
  Place place(0, ParseId(parts.second));
  if (!absl::SimpleAtoi(parts.first, &place.first) || place.second == 0) return BadPageToken();
  return place;
}

// Those of `rows`, which are oldest first, that a page from `from` may hold, in the page's order.
std::vector<Row> RowsFrom(const SpaceIndex& index, std::vector<Row> rows, Place from,
                          bool newest_first) {
  const auto place = [&](Row row) { return PlaceOf(index, row); };
  if (newest_first) {
    rows.erase(std::ranges::upper_bound(rows, from, {}, place), rows.end());
    std::ranges::reverse(rows);
  } else {
    rows.erase(rows.begin(), std::ranges::lower_bound(rows, from, {}, place));
  }
  return rows;
}

// Its record count is 0 when the reader may see none of it.
v1::Session Summarize(const RecordReader& reader, Symbol session) {
  const SpaceIndex& index = *reader.view();
  v1::Session summary;
  summary.set_id(index.Name(session));
  absl::Time end = absl::InfinitePast();
  for (const Row row : index.SessionRows(session)) {
    if (!reader.Visible(row)) continue;
    if (summary.record_count() == 0)
      *summary.mutable_start_time() = ToProto(index.capture_time(row));
    end = std::max(end, index.end_time(row));
    *summary.mutable_end_time() = ToProto(end);
    summary.set_record_count(summary.record_count() + 1);
  }
  return summary;
}

absl::Status Correct(const SpaceIndex& index, std::string_view path, const v1::Record& given,
                     stored::Record& record) {
  const auto check_kept = [&](stored::Kind kind) {
    if (std::ranges::count(record.not_kept(), kind) == 0) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("this record's ", path, " is not kept, by the space's policy"));
  };
  if (path == "text") {
    RETURN_IF_ERROR(check_kept(stored::KIND_WORDS));
    if (!record.has_speech()) return absl::FailedPreconditionError("a sound record has no text");
    record.set_text(given.text());
    record.set_text_confidence(1);
    record.set_text_supplied(true);
    record.clear_not_understood();
  } else if (path == "role") {
    if (record.has_speech()) {
      record.set_role(static_cast<stored::Role>(std::max(given.role(), v1::ROLE_PERSON)));
    }
    if (record.role() != stored::ROLE_PERSON) record.clear_shapes_voice();
  } else if (path == "query") {
    record.set_query(given.query());
  } else if (path == "delivery") {
    RETURN_IF_ERROR(check_kept(stored::KIND_DELIVERY));
    record.set_delivery_supplied(true);
    record.clear_supplied_delivery();
    for (const v1::Label& label : given.delivery()) record.add_supplied_delivery(label.label());
  } else if (path == "sounds") {
    RETURN_IF_ERROR(check_kept(stored::KIND_SOUND));
    record.clear_sounds();
    record.clear_faint_sounds();
    for (const v1::Label& label : given.sounds()) {
      stored::Sound& sound = *record.add_sounds();
      sound.set_label(label.label());
      sound.set_score(1);
      sound.set_supplied(true);
    }
  } else if (path == "metadata") {
    SetMetadata(given.metadata(), record);
  } else if (path == "privacy" && !given.has_privacy()) {
    ClearPrivacy(record);
  } else if (path == "privacy") {
    if (record.voice_id() == 0 && given.privacy().people().empty()) {
      return absl::FailedPreconditionError(
          "no one could see this record, since its speaker is unknown; say who spoke, or who may "
          "see it");
    }
    return SetPrivacy(index, given.privacy(), record);
  } else {
    return absl::InvalidArgumentError(
        absl::StrCat("update_mask has '", path.substr(0, 64),
                     "'; use text, role, delivery, sounds, query, privacy or metadata"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::ListSessionsResponse> ListSessions(const RecordReader& reader,
                                                      const v1::ListSessionsRequest& request) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const Place from, ParsePageToken(request.page_token(), request.newest_first()));
  const SpaceIndex& index = *reader.view();
  std::vector<Row> openers;
  for (const auto& [session, rows] : index.sessions()) {
    const auto first = std::ranges::find_if(rows, [&](Row row) { return reader.Visible(row); });
    if (first != rows.end()) openers.push_back(*first);
  }
  std::ranges::sort(openers, {}, [&](Row row) { return PlaceOf(index, row); });
  v1::ListSessionsResponse response;
  for (const Row row : RowsFrom(index, std::move(openers), from, request.newest_first())) {
    if (response.sessions_size() == page_size) {
      response.set_next_page_token(PageToken(PlaceOf(index, row)));
      break;
    }
    *response.add_sessions() = Summarize(reader, index.session(row));
  }
  return response;
}

absl::StatusOr<v1::GetSessionResponse> GetSession(const RecordReader& reader,
                                                  const v1::GetSessionRequest& request) {
  v1::GetSessionResponse response;
  if (const std::optional<Symbol> session = reader.view()->FindSymbol(request.id())) {
    *response.mutable_session() = Summarize(reader, *session);
  }
  if (response.session().record_count() > 0) return response;
  return absl::NotFoundError(
      absl::StrCat("there is no session '", request.id().substr(0, 128), "'"));
}

absl::StatusOr<v1::ListRecordsResponse> ListRecords(const RecordReader& reader,
                                                    const v1::ListRecordsRequest& request) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const Place from, ParsePageToken(request.page_token(), request.newest_first()));
  ASSIGN_OR_RETURN(std::vector<Row> rows, Filter(reader, request.filter()));
  const SpaceIndex& index = *reader.view();
  v1::ListRecordsResponse response;
  size_t bytes = 0;
  for (const Row row : RowsFrom(index, std::move(rows), from, request.newest_first())) {
    if (response.records_size() == page_size || bytes > kMostPageBytes) {
      response.set_next_page_token(PageToken(PlaceOf(index, row)));
      break;
    }
    bytes += (*response.add_records() = reader.Render(row)).ByteSizeLong();
  }
  return response;
}

absl::StatusOr<v1::GetRecordResponse> GetRecord(const RecordReader& reader,
                                                const v1::GetRecordRequest& request) {
  ASSIGN_OR_RETURN(const Row row, RequireRecord(reader, request.id()));
  v1::GetRecordResponse response;
  *response.mutable_record() = reader.Render(row);
  return response;
}

absl::StatusOr<v1::GetRecordAudioResponse> GetRecordAudio(
    const RecordReader& reader, const v1::GetRecordAudioRequest& request) {
  RETURN_IF_ERROR(RequireRecord(reader, request.id()).status());
  v1::GetRecordAudioResponse response;
  v1::Audio& audio = *response.mutable_audio();
  audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  ASSIGN_OR_RETURN(*audio.mutable_content()->mutable_data(),
                   reader.view().LoadAudio(ParseId(request.id())));
  return response;
}

absl::StatusOr<v1::UpdateRecordResponse> UpdateRecord(Store& store, const TextEncoder& encoder,
                                                      const v1::UpdateRecordRequest& request,
                                                      const Visibility& visibility) {
  const v1::Record& given = request.record();
  const auto& paths = request.update_mask().paths();
  if (paths.empty())
    return absl::InvalidArgumentError("update_mask is empty; name the fields to change");
  RETURN_IF_ERROR(CheckRecord(given));
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  const bool new_text = std::ranges::count(paths, "text") > 0;
  stored::Embedding embedding;
  if (new_text && !given.text().empty()) {
    ASSIGN_OR_RETURN(const std::vector<float> values, encoder.Embed(given.text()));
    embedding = Quantize(encoder.model_id(), values);
  }
  const auto update = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    const RecordReader reader(view, visibility.For(*view, request.asker()));
    RETURN_IF_ERROR(RequireRecord(reader, given.id()).status());
    ASSIGN_OR_RETURN(stored::Record record, view.Load(ParseId(given.id())));
    if (new_text) NoteMishearings(given.text(), encoder, record);
    for (const std::string& path : paths) RETURN_IF_ERROR(Correct(*view, path, given, record));
    if (new_text) *record.mutable_text_embedding() = embedding;
    stored::Change change;
    *change.add_update_records() = std::move(record);
    return change;
  };
  RETURN_IF_ERROR(space->Write(update).status());

  ASSIGN_OR_RETURN(const SpaceView view, space->Read());
  // The asker may just have made it private to someone else.
  Visibility writer = visibility;
  writer.all_private = true;
  const RecordReader reader(view, writer);
  ASSIGN_OR_RETURN(const Row row, RequireRecord(reader, given.id()));
  v1::UpdateRecordResponse response;
  *response.mutable_record() = reader.Render(row);
  return response;
}

}  // namespace earwitness
