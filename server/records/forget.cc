#include "server/records/forget.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/support/check_time.h"
#include "proto/support/paging.h"
#include "proto/support/status_macros.h"
#include "server/recall/recall.h"
#include "server/records/checks.h"
#include "server/spaces/spaces.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

// Keeps a page of long records within what a client accepts.
constexpr size_t kMostPreviewBytes = 3 << 20;

// A target, checked and looked up in one space.
struct Selection {
  std::vector<Row> rows;
  VoiceId voice = 0;
  absl::Time start = absl::InfinitePast();
  absl::Time end = absl::InfiniteFuture();
};

// How many of the target's selectors are set.
int SelectorCount(const v1::ForgetTarget& target) {
  return static_cast<int>(!target.record_ids().empty()) +
         static_cast<int>(!target.session().empty()) + static_cast<int>(!target.speaker().empty()) +
         static_cast<int>(!target.topic().empty()) +
         static_cast<int>(target.captured().has_start_time() || target.captured().has_end_time()) +
         static_cast<int>(target.everything());
}

RowMask MaskOf(const SpaceIndex& index, const std::vector<Row>& rows) {
  RowMask mask(index.row_limit());
  for (const Row row : rows) mask[row] = true;
  return mask;
}

std::vector<Row> WithReplies(const SpaceIndex& index, const std::vector<Row>& rows) {
  RowMask chosen = MaskOf(index, rows);
  for (const Row row : rows) {
    for (const Row reply : RepliesTo(index, row)) chosen[reply] = true;
  }
  std::vector<Row> all;
  std::ranges::copy_if(index.rows(), std::back_inserter(all), [&](Row row) { return chosen[row]; });
  return all;
}

absl::StatusOr<Selection> Select(const RecordReader& reader, const Recall& recall,
                                 const v1::ForgetTarget& target) {
  if (SelectorCount(target) == 0 || (target.everything() && SelectorCount(target) > 1)) {
    return absl::InvalidArgumentError(
        "the target needs record ids, a session, a speaker, a time range or a topic; or else "
        "`everything` alone");
  }
  const SpaceIndex& index = *reader.view();
  Selection selection{.rows = {index.rows().begin(), index.rows().end()}};
  if (!target.speaker().empty()) {
    ASSIGN_OR_RETURN(selection.voice, RequireSpeaker(index, target.speaker()));
  }
  if (target.captured().has_start_time()) {
    ASSIGN_OR_RETURN(selection.start, CheckTime("start_time", target.captured().start_time()));
  }
  if (target.captured().has_end_time()) {
    ASSIGN_OR_RETURN(selection.end, CheckTime("end_time", target.captured().end_time()));
  }
  if (selection.start >= selection.end) {
    return absl::InvalidArgumentError("start_time is not before end_time");
  }
  if (!target.topic().empty()) {
    ASSIGN_OR_RETURN(selection.rows, recall.About(reader, target.topic()));
  }
  std::vector<Row> listed;
  for (const std::string& id : target.record_ids()) {
    if (ParseId(id) == 0) return RequireRecord(reader, id).status();
    // One that is gone already is no error, so that a retry succeeds.
    if (const Row row = index.Find(ParseId(id)); row != kNoRow) listed.push_back(row);
  }
  const RowMask is_listed = MaskOf(index, listed);
  std::erase_if(selection.rows, [&](Row row) {
    const bool before =
        index.capture_time(row) < selection.start && index.end_time(row) <= selection.start;
    return before || index.capture_time(row) >= selection.end ||
           (!target.record_ids().empty() && !is_listed[row]) ||
           (!target.session().empty() && index.Name(index.session(row)) != target.session()) ||
           (selection.voice != 0 && index.voice(row) != selection.voice);
  });
  selection.rows = WithReplies(index, selection.rows);
  return selection;
}

std::string Confirmation(const SpaceView& view, const v1::ForgetTarget& target,
                         const std::vector<Row>& rows) {
  std::string bound = target.SerializeAsString();
  for (const Row row : rows) absl::StrAppend(&bound, ",", view->id(row));
  return FormatId(view.Key("forget", bound));
}

// An opted-out voice always stays, since its speech would otherwise be kept again.
void DeleteVoices(const SpaceIndex& index, const v1::ForgetTarget& target,
                  const Selection& selection, stored::Change& change) {
  absl::flat_hash_map<VoiceId, size_t> forgotten;
  for (const Row row : selection.rows) ++forgotten[index.voice(row)];
  for (const auto& [id, voice] : index.voices()) {
    const bool asked = target.everything() || (id == selection.voice && SelectorCount(target) == 1);
    const bool left_empty =
        voice.name().empty() && forgotten[id] > 0 && forgotten[id] == index.VoiceRows(id).size();
    if (!voice.opted_out() && (asked || left_empty)) change.add_delete_voices(id);
  }
}

// A forgotten time must read as "was not listening", and never as "nothing was heard".
void CutListening(Store& store, const SpaceIndex& index, const Selection& selection,
                  stored::Change& change) {
  const int64_t start = absl::ToUnixMicros(selection.start);
  const int64_t end = absl::ToUnixMicros(selection.end);
  for (const auto& [id, span] : index.listening()) {
    if (span.end_time_us() <= start || span.start_time_us() >= end) continue;
    change.add_delete_listening(id);
    for (const auto& [from, to] :
         {std::pair(span.start_time_us(), start), std::pair(end, span.end_time_us())}) {
      if (from >= to) continue;
      stored::Listening& piece = *change.add_put_listening() = span;
      piece.set_id(store.NewId());
      piece.set_start_time_us(from);
      piece.set_end_time_us(to);
    }
  }
}

stored::Fence MakeFence(Store& store, const SpaceView& view, const v1::ForgetTarget& target,
                        const Selection& selection) {
  stored::Fence fence;
  fence.set_id(store.NewId());
  fence.set_stamp(store.Stamp());
  fence.set_time_us(absl::ToUnixMicros(store.Now()));
  if (!target.session().empty()) fence.set_session_key(view.Key("session", target.session()));
  fence.set_voice_id(selection.voice);
  if (target.captured().has_start_time())
    fence.set_start_time_us(absl::ToUnixMicros(selection.start));
  if (target.captured().has_end_time()) fence.set_end_time_us(absl::ToUnixMicros(selection.end));
  return fence;
}

stored::Change MakeChange(Store& store, const SpaceView& view, const v1::ForgetTarget& target,
                          const Selection& selection) {
  stored::Change change;
  for (const Row row : selection.rows) change.add_forget_records(view->id(row));
  DeleteVoices(*view, target, selection, change);
  if (!target.record_ids().empty() || !target.topic().empty()) return change;

  *change.mutable_fence() = MakeFence(store, view, target, selection);
  if (target.session().empty() && selection.voice == 0)
    CutListening(store, *view, selection, change);
  if (target.everything()) {
    for (const auto& [id, sound] : view->taught_sounds()) RemoveSound(view, sound, change);
    *change.mutable_settings() = view->settings();
    change.mutable_settings()->clear_vocabulary();
  }
  return change;
}

// A token for one person forgets only their records.
absl::StatusOr<v1::ForgetTarget> Confine(const SpaceIndex& index, v1::ForgetTarget target,
                                         const Visibility& visibility) {
  if (!visibility.only_voice || SelectorCount(target) == 0) return target;
  if (target.everything() || (!target.speaker().empty() &&
                              FindSpeaker(index, target.speaker()) != *visibility.only_voice)) {
    return absl::PermissionDeniedError("a token for one person forgets only that person's records");
  }
  target.set_speaker(FormatId(*visibility.only_voice));
  return target;
}

// A page token is the preview's confirmation, and how many of its rows the pages before have
// passed.
absl::StatusOr<size_t> PageStart(std::string_view token, std::string_view confirmation) {
  size_t start = 0;
  if (token.empty()) return start;
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(token, '.');
  if (ParseId(parts.first) == 0 || !absl::SimpleAtoi(parts.second, &start)) return BadPageToken();
  if (parts.first == confirmation) return start;
  return absl::AbortedError(
      "the records that match have changed since the page before; preview again from the start");
}

absl::StatusOr<v1::ForgetResponse> Preview(const RecordReader& reader, const Recall& recall,
                                           const v1::ForgetTarget& target,
                                           const v1::ForgetRequest& request) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const Selection selection, Select(reader, recall, target));
  v1::ForgetResponse response;
  response.set_record_count(selection.rows.size());
  response.set_confirmation(Confirmation(reader.view(), target, selection.rows));
  ASSIGN_OR_RETURN(size_t at, PageStart(request.page_token(), response.confirmation()));
  for (size_t bytes = 0; at < selection.rows.size(); ++at) {
    if (!reader.Visible(selection.rows[at])) continue;
    if (response.records_size() == page_size || bytes > kMostPreviewBytes) {
      response.set_next_page_token(absl::StrCat(response.confirmation(), ".", at));
      break;
    }
    bytes += (*response.add_records() = reader.Render(selection.rows[at])).ByteSizeLong();
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::ForgetResponse> Forget(Store& store, const Recall& recall,
                                          const v1::ForgetRequest& request,
                                          const Visibility& visibility) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  if (request.confirmation().empty()) {
    ASSIGN_OR_RETURN(const SpaceView view, space->Read());
    ASSIGN_OR_RETURN(const v1::ForgetTarget target, Confine(*view, request.target(), visibility));
    return Preview(RecordReader(view, visibility.For(*view, request.asker())), recall, target,
                   request);
  }
  v1::ForgetResponse response;
  const auto forget = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    ASSIGN_OR_RETURN(const v1::ForgetTarget target, Confine(*view, request.target(), visibility));
    const RecordReader reader(view, visibility.For(*view, request.asker()));
    ASSIGN_OR_RETURN(const Selection selection, Select(reader, recall, target));
    if (Confirmation(view, target, selection.rows) != request.confirmation()) {
      return absl::AbortedError(
          "the records that match have changed since the preview, so nothing was forgotten; "
          "preview again");
    }
    response.set_record_count(selection.rows.size());
    stored::Change change = MakeChange(store, view, target, selection);
    if (visibility.only_voice) change.clear_delete_voices();
    return change;
  };
  RETURN_IF_ERROR(space->Write(forget).status());
  response.set_forgotten(true);
  return response;
}

}  // namespace earwitness
