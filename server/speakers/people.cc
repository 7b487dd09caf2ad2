#include "server/speakers/people.h"

#include <algorithm>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/support/paging.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/speakers/names.h"
#include "server/speakers/profiles.h"
#include "server/speakers/voice_changes.h"
#include "server/speakers/voice_labels.h"
#include "storage/index/embedding.h"
#include "storage/store.h"

namespace earwitness {
namespace {

std::string Quoted(std::string_view text) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text), "\"");
}

absl::StatusOr<stored::Voice> RequireVoice(const SpaceIndex& index, std::string_view speaker) {
  RETURN_IF_ERROR(CheckName(speaker));
  const stored::Voice* voice = index.FindVoice(FindSpeaker(index, speaker));
  if (voice != nullptr) return *voice;
  return absl::NotFoundError(absl::StrCat("the space knows no speaker ", Quoted(speaker),
                                          "; list its speakers for their names and ids"));
}

absl::StatusOr<v1::Speaker> ReadSpeaker(Space& space, VoiceId id, std::string_view model_id) {
  ASSIGN_OR_RETURN(const SpaceView view, space.Read());
  ASSIGN_OR_RETURN(const stored::Voice voice, RequireVoice(*view, FormatId(id)));
  return RenderSpeaker(*view, voice, model_id);
}

// Returns `name`, trimmed, if `owner` may go by it.
absl::StatusOr<std::string> ClaimName(const SpaceIndex& index, VoiceId owner,
                                      std::string_view name) {
  RETURN_IF_ERROR(CheckName(name));
  const VoiceId holder = FindSpeaker(index, name);
  if (holder == 0 || holder == owner) return std::string(absl::StripAsciiWhitespace(name));
  return absl::AlreadyExistsError(absl::StrCat(Quoted(name), " is already speaker ",
                                               FormatId(holder),
                                               "; merge the two if they are one person"));
}

absl::Status SetName(const SpaceIndex& index, std::string_view name, stored::Voice& voice) {
  if (name.empty()) {
    voice.clear_name();
    return absl::OkStatus();
  }
  if (voice.name().empty()) RETURN_IF_ERROR(CheckRoomForName(index));
  ASSIGN_OR_RETURN(*voice.mutable_name(), ClaimName(index, voice.id(), name));
  return absl::OkStatus();
}

absl::Status SetAliases(const SpaceIndex& index, const v1::Speaker& wanted, stored::Voice& voice) {
  if (wanted.aliases().size() > kMaxAliases) {
    return absl::InvalidArgumentError(absl::StrCat(
        wanted.aliases().size(), " aliases were given; a speaker has at most ", kMaxAliases));
  }
  voice.clear_aliases();
  absl::flat_hash_set<std::string> seen;
  for (const std::string& alias : wanted.aliases()) {
    ASSIGN_OR_RETURN(std::string name, ClaimName(index, voice.id(), alias));
    if (seen.insert(FoldName(name)).second) voice.add_aliases(std::move(name));
  }
  return absl::OkStatus();
}

// Forgets the person's records and the assistant's replies to them. What those records showed of
// the voice becomes a voiceprint, or the daemon would no longer know whose speech to drop.
void OptOut(const SpaceIndex& index, std::string_view model_id, stored::Voice& voice,
            stored::Change& change) {
  if (const HeardVoice* heard = index.Heard(voice.id(), model_id)) {
    stored::Voice summary;
    *summary.add_voiceprints() = Quantize(model_id, heard->sum);
    AddEnrolment(summary, voice);
  }
  voice.clear_usual_voice();
  voice.clear_second_opinions();
  voice.clear_second_opinions_kept();
  for (const Row row : index.VoiceRows(voice.id())) {
    change.add_forget_records(index.id(row));
    for (Row next = index.next(row); next != kNoRow; next = index.next(next)) {
      if (index.role(next) == stored::ROLE_PERSON || index.voice(next) == voice.id()) break;
      if (index.role(next) == stored::ROLE_ASSISTANT) change.add_forget_records(index.id(next));
    }
  }
}

// Gives back to a voice what was stored as media only because the voice was marked so.
absl::Status UnmarkMedia(const SpaceView& view, VoiceId voice, stored::Change& change) {
  for (const Row row : view->VoiceRows(voice)) {
    if (view->role(row) != stored::ROLE_MEDIA) continue;
    ASSIGN_OR_RETURN(stored::Record record, view.Load(view->id(row)));
    record.set_role(stored::ROLE_PERSON);
    *change.add_update_records() = std::move(record);
  }
  return absl::OkStatus();
}

absl::Status ApplyMask(const SpaceIndex& index, const v1::UpdateSpeakerRequest& request,
                       stored::Voice& voice) {
  constexpr std::string_view kFields = "name, aliases, media or opted_out";
  if (request.update_mask().paths().empty()) {
    return absl::InvalidArgumentError(absl::StrCat("update_mask is empty; give ", kFields));
  }
  const v1::Speaker& wanted = request.speaker();
  for (const std::string& path : request.update_mask().paths()) {
    if (path == "name") {
      RETURN_IF_ERROR(SetName(index, wanted.name(), voice));
    } else if (path == "aliases") {
      RETURN_IF_ERROR(SetAliases(index, wanted, voice));
    } else if (path == "media") {
      voice.set_media(wanted.media());
    } else if (path == "opted_out") {
      voice.set_opted_out(wanted.opted_out());
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("update_mask holds ", Quoted(path.substr(0, 64)), "; give ", kFields));
    }
  }
  return absl::OkStatus();
}

// The voice that records are reassigned to. It is put in `change` if it is new. The id of a voice
// that a merge removed gives a new unnamed voice.
absl::StatusOr<VoiceId> FindOrAddHeir(Store& store, const SpaceView& view, std::string_view speaker,
                                      stored::Change& change) {
  if (const stored::Voice* known = view->FindVoice(FindSpeaker(*view, speaker))) {
    if (!known->opted_out()) return known->id();
    return absl::FailedPreconditionError(
        absl::StrCat(Quoted(speaker), " has opted out; forget the records instead"));
  }
  stored::Voice& voice = *change.add_put_voices();
  if (const VoiceId former = ParseId(speaker); former != 0) {
    ASSIGN_OR_RETURN(const bool removed, view.IsForgotten(former));
    if (!removed) return RequireVoice(*view, speaker).status();
    voice.set_id(store.NewId());
  } else {
    ASSIGN_OR_RETURN(voice, NamedVoice(*view, store.NewId(), speaker));
  }
  return voice.id();
}

absl::StatusOr<stored::Record> Reassigned(const SpaceView& view, std::string_view id,
                                          VoiceId heir) {
  const Row row = view->Find(ParseId(id));
  if (row == kNoRow) {
    return absl::NotFoundError(absl::StrCat("the space has no record ", Quoted(id.substr(0, 64))));
  }
  if (heir != 0 && !view->kept(row, stored::KIND_SPEAKER)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the space's policy keeps no speaker for record ", id));
  }
  ASSIGN_OR_RETURN(stored::Record record, view.Load(ParseId(id)));
  const bool long_enough = absl::Microseconds(record.duration_us()) >= kShapingSpeech;
  record.set_voice_id(heir);
  record.clear_voice_evidence();
  record.set_speaker_confidence(heir == 0 ? 0 : 1);
  record.set_speaker_supplied(heir != 0);
  record.set_shapes_voice(heir != 0 && long_enough && record.has_voice_embedding());
  if (heir != 0 && record.has_speech()) record.set_role(stored::ROLE_PERSON);
  return record;
}

void CountVisible(const RecordReader& reader, VoiceId voice, v1::Speaker& speaker) {
  int count = 0;
  Row last = kNoRow;
  for (const Row row : reader.view()->VoiceRows(voice)) {
    if (!reader.Visible(row)) continue;
    ++count;
    last = row;
  }
  speaker.set_record_count(count);
  speaker.clear_last_heard_time();
  if (count > 0) *speaker.mutable_last_heard_time() = ToProto(reader.view()->capture_time(last));
}

}  // namespace

v1::Speaker RenderSpeaker(const SpaceIndex& index, const stored::Voice& voice,
                          std::string_view voice_model_id) {
  v1::Speaker out;
  out.set_id(FormatId(voice.id()));
  if (!voice.name().empty()) out.set_name(voice.name());
  out.set_display_name(DisplayName(index, voice));
  *out.mutable_aliases() = voice.aliases();
  out.set_media(voice.media());
  out.set_opted_out(voice.opted_out());
  out.set_enrolled(!voice.voiceprints().empty());

  const absl::Span<const Row> rows = index.VoiceRows(voice.id());
  const bool was_known =
      out.enrolled() || std::ranges::any_of(rows, [&](Row row) { return index.shapes_voice(row); });
  const bool is_known = index.Heard(voice.id(), voice_model_id) != nullptr ||
                        std::ranges::any_of(voice.voiceprints(), [&](const auto& voiceprint) {
                          return voiceprint.model_id() == voice_model_id;
                        });
  out.set_must_enroll_again(was_known && !is_known);
  out.set_record_count(static_cast<int32_t>(rows.size()));
  if (!rows.empty()) {
    *out.mutable_last_heard_time() = ToProto(index.capture_time(rows.back()));
  }
  return out;
}

absl::StatusOr<v1::ListSpeakersResponse> ListSpeakers(Store& store,
                                                      const v1::ListSpeakersRequest& request,
                                                      const Visibility& visibility,
                                                      std::string_view voice_model_id) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  const VoiceId after = ParseId(request.page_token());
  if (after == 0 && !request.page_token().empty()) return BadPageToken();
  ASSIGN_OR_RETURN(const SpaceView view, store.Read(request.space()));
  const RecordReader reader(view, visibility.For(*view, ""));
  v1::ListSpeakersResponse response;
  for (auto it = view->voices().upper_bound(after); it != view->voices().end(); ++it) {
    if (visibility.only_voice && *visibility.only_voice != it->first) continue;
    if (response.speakers_size() == page_size) {
      response.set_next_page_token(response.speakers(page_size - 1).id());
      break;
    }
    v1::Speaker& speaker = *response.add_speakers();
    speaker = RenderSpeaker(*view, it->second, voice_model_id);
    if (reader.hides_rows()) CountVisible(reader, it->first, speaker);
  }
  return response;
}

absl::StatusOr<v1::UpdateSpeakerResponse> UpdateSpeaker(Store& store,
                                                        const v1::UpdateSpeakerRequest& request,
                                                        std::string_view voice_model_id) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  VoiceId id = 0;
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    ASSIGN_OR_RETURN(const stored::Voice old, RequireVoice(*view, request.speaker().id()));
    id = old.id();
    stored::Change change;
    stored::Voice& voice = *change.add_put_voices() = old;
    RETURN_IF_ERROR(ApplyMask(*view, request, voice));
    if (voice.opted_out() && !old.opted_out()) {
      OptOut(*view, voice_model_id, voice, change);
    } else if (old.media() && !voice.media()) {
      RETURN_IF_ERROR(UnmarkMedia(view, id, change));
    }
    FixVoiceNumbers(*view, change);
    return change;
  };
  RETURN_IF_ERROR(space->Write(make).status());
  v1::UpdateSpeakerResponse response;
  ASSIGN_OR_RETURN(*response.mutable_speaker(), ReadSpeaker(*space, id, voice_model_id));
  return response;
}

absl::StatusOr<v1::MergeSpeakersResponse> MergeSpeakers(Store& store,
                                                        const v1::MergeSpeakersRequest& request,
                                                        std::string_view voice_model_id) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  v1::MergeSpeakersResponse response;
  VoiceId id = 0;
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    ASSIGN_OR_RETURN(const stored::Voice source, RequireVoice(*view, request.source()));
    ASSIGN_OR_RETURN(stored::Voice target, RequireVoice(*view, request.target()));
    id = target.id();
    if (source.id() == id) {
      return absl::InvalidArgumentError("source and target are the same speaker; give two");
    }
    if (source.opted_out() != target.opted_out()) {
      return absl::FailedPreconditionError(
          "only one of the two has opted out; opt the other out too, then merge them");
    }
    // A named source's name is left free, so that reassigning to it undoes the merge.
    if (target.name().empty()) target.set_name(source.name());
    for (const std::string& alias : source.aliases()) {
      if (target.aliases().size() < kMaxAliases) target.add_aliases(alias);
    }
    AddEnrolment(source, target);
    if (source.owner()) target.set_owner(true);
    stored::Change change;
    *change.add_put_voices() = std::move(target);
    RETURN_IF_ERROR(RetireVoice(view, source.id(), id, change));
    for (const stored::Record& record : change.update_records()) {
      if (view->voice(view->Find(record.id())) == source.id()) {
        response.add_record_ids(FormatId(record.id()));
      }
    }
    FixVoiceNumbers(*view, change);
    return change;
  };
  RETURN_IF_ERROR(space->Write(make).status());
  ASSIGN_OR_RETURN(*response.mutable_speaker(), ReadSpeaker(*space, id, voice_model_id));
  return response;
}

absl::StatusOr<v1::ReassignRecordsResponse> ReassignRecords(
    Store& store, const v1::ReassignRecordsRequest& request, std::string_view voice_model_id) {
  if (request.record_ids().empty()) {
    return absl::InvalidArgumentError("record_ids is empty; give the records to reassign");
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  VoiceId heir = 0;
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    if (!request.speaker().empty()) {
      ASSIGN_OR_RETURN(heir, FindOrAddHeir(store, view, request.speaker(), change));
    }
    absl::flat_hash_set<RecordId> seen;
    for (const std::string& id : request.record_ids()) {
      ASSIGN_OR_RETURN(stored::Record record, Reassigned(view, id, heir));
      if (seen.insert(record.id()).second) *change.add_update_records() = std::move(record);
    }
    if (heir != 0) MoveEnrolmentWithRecords(*view, heir, voice_model_id, change);
    FixVoiceNumbers(*view, change);
    return change;
  };
  RETURN_IF_ERROR(space->Write(make).status());
  v1::ReassignRecordsResponse response;
  if (heir != 0) {
    ASSIGN_OR_RETURN(*response.mutable_speaker(), ReadSpeaker(*space, heir, voice_model_id));
  }
  return response;
}

absl::Status DeleteSpeaker(Store& store, const v1::DeleteSpeakerRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    ASSIGN_OR_RETURN(const stored::Voice voice, RequireVoice(*view, request.speaker()));
    stored::Change change;
    RETURN_IF_ERROR(RetireVoice(view, voice.id(), 0, change));
    FixVoiceNumbers(*view, change);
    return change;
  };
  return space->Write(make).status();
}

}  // namespace earwitness
