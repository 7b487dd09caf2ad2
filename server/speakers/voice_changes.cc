#include "server/speakers/voice_changes.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"
#include "server/speakers/people.h"
#include "server/speakers/profiles.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// Two clips of one person differ by less than this in their cosine with a third.
constexpr float kClearlyNearer = 0.2F;

template <typename T>
void AppendNewest(const google::protobuf::RepeatedPtrField<T>& from,
                  google::protobuf::RepeatedPtrField<T>& to) {
  to.MergeFrom(from);
  if (to.size() > kMaxVoiceprints) to.DeleteSubrange(0, to.size() - kMaxVoiceprints);
}

}  // namespace

bool IsAnonymous(const stored::Voice& voice) {
  return voice.name().empty() && voice.aliases().empty() && !voice.media() && !voice.opted_out() &&
         !voice.owner();
}

absl::Status CheckRoomForName(const SpaceIndex& index, size_t pending) {
  const size_t named = std::ranges::count_if(
      index.voices(), [](const auto& entry) { return !entry.second.name().empty(); });
  if (named + pending < kMaxNamedVoices) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("the space has its limit of ", kMaxNamedVoices,
                                                   " named speakers; delete or merge some"));
}

absl::StatusOr<stored::Voice> NamedVoice(const SpaceIndex& index, VoiceId id, std::string_view name,
                                         size_t pending) {
  RETURN_IF_ERROR(CheckName(name));
  RETURN_IF_ERROR(CheckRoomForName(index, pending));
  stored::Voice voice;
  voice.set_id(id);
  voice.set_name(absl::StripAsciiWhitespace(name));
  return voice;
}

absl::Status RetireVoice(const SpaceView& view, VoiceId voice, VoiceId heir,
                         stored::Change& change) {
  const bool was_media = view->FindVoice(voice)->media();
  for (const Row row : view->VoiceRows(voice)) {
    ASSIGN_OR_RETURN(stored::Record record, view.Load(view->id(row)));
    record.set_voice_id(heir);
    record.clear_voice_evidence();
    ReplaceInAudience(voice, heir, record);
    if (heir == 0) {
      record.clear_speaker_confidence();
      record.clear_speaker_supplied();
      record.clear_shapes_voice();
      record.clear_voice_embedding();
      // A television's words must not become a person's claims.
      if (was_media && record.has_speech()) record.set_role(stored::ROLE_MEDIA);
    }
    *change.add_update_records() = std::move(record);
  }
  for (const RecordId id : view->private_records()) {
    const Row row = view->Find(id);
    if (heir == 0 || view->voice(row) == voice ||
        std::ranges::count(AnnotationOf(*view, row).audience(), voice) == 0) {
      continue;
    }
    ASSIGN_OR_RETURN(stored::Record record, view.Load(id));
    ReplaceInAudience(voice, heir, record);
    *change.add_update_records() = std::move(record);
  }
  change.add_delete_voices(voice);
  return absl::OkStatus();
}

void AddEnrolment(const stored::Voice& from, stored::Voice& to) {
  AppendNewest(from.voiceprints(), *to.mutable_voiceprints());
  AppendNewest(from.usual_voice(), *to.mutable_usual_voice());
}

void MoveEnrolmentWithRecords(const SpaceIndex& index, VoiceId heir, std::string_view model_id,
                              stored::Change& change) {
  if (change.put_voices_size() != 1 || change.put_voices(0).id() != heir) return;
  const auto owner_of = [&](const stored::Record& record) {
    return index.voice(index.Find(record.id()));
  };
  const stored::Voice* owner = index.FindVoice(owner_of(change.update_records(0)));
  if (owner == nullptr) return;
  HeardVoice leaving;
  for (const stored::Record& record : change.update_records()) {
    if (owner_of(record) != owner->id()) return;
    if (record.voice_embedding().model_id() == model_id) Count(record.voice_embedding(), leaving);
  }

  // The owner's own voiceprints come first, so the first shows who stays.
  if (owner->voiceprints().empty() || owner->voiceprints(0).model_id() != model_id) return;
  const std::vector<float> staying = Dequantize(owner->voiceprints(0));
  stored::Voice kept = *owner;
  kept.clear_voiceprints();
  for (const stored::Embedding& voiceprint : owner->voiceprints()) {
    const std::vector<float> values = Dequantize(voiceprint);
    const bool leaves = voiceprint.model_id() == model_id &&
                        CosineOf(values, leaving.sum) > CosineOf(values, staying) + kClearlyNearer;
    *(leaves ? *change.mutable_put_voices(0) : kept).add_voiceprints() = voiceprint;
  }
  if (kept.voiceprints_size() == owner->voiceprints_size()) return;
  // The measures of the two can no longer be told apart; their records teach them again.
  kept.clear_usual_voice();
  *change.add_put_voices() = std::move(kept);
}

absl::StatusOr<stored::Change> LapseUnnamedVoices(const SpaceView& view, int64_t stamp) {
  const int64_t oldest = stamp - absl::ToInt64Microseconds(kUnnamedVoiceLife);
  const auto is_recent = [&](Row row) { return view->receive_stamp(row) > oldest; };
  stored::Change change;
  for (const auto& [id, voice] : view->voices()) {
    const absl::Span<const Row> rows = view->VoiceRows(id);
    if (IsAnonymous(voice) && std::none_of(rows.rbegin(), rows.rend(), is_recent)) {
      RETURN_IF_ERROR(RetireVoice(view, id, 0, change));
    }
  }
  return change;
}

}  // namespace earwitness
