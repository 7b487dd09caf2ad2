#include "server/records/export.h"

#include "models/models.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/records/checks.h"
#include "server/spaces/spaces.h"
#include "server/speakers/names.h"
#include "server/speakers/people.h"

namespace earwitness {
namespace {

v1::Embedding Exported(const stored::Embedding& embedding) {
  v1::Embedding exported;
  exported.set_model_id(embedding.model_id());
  exported.set_int8_values(embedding.data());
  exported.set_scale(embedding.scale());
  return exported;
}

v1::ProsodyMeasures Exported(const stored::Prosody& prosody) {
  v1::ProsodyMeasures exported;
  exported.set_version(prosody.version());
  *exported.mutable_values() = prosody.measures();
  return exported;
}

// Each of these leaves `item` empty if the space no longer holds that id.

void ExportSpeaker(const SpaceIndex& index, VoiceId id, const Models& models,
                   v1::ExportItem& item) {
  const stored::Voice* voice = index.FindVoice(id);
  if (voice == nullptr) return;
  v1::ExportedSpeaker& speaker = *item.mutable_speaker();
  *speaker.mutable_speaker() = RenderSpeaker(index, *voice, models.voice_encoder().model_id());
  // Display names are derived, and differ from one space to another.
  speaker.mutable_speaker()->clear_display_name();
  speaker.set_owner(voice->owner());
  for (const auto& print : voice->voiceprints()) *speaker.add_voiceprints() = Exported(print);
  for (const auto& usual : voice->usual_voice()) *speaker.add_usual_voice() = Exported(usual);
}

void ExportSound(const SpaceIndex& index, uint64_t id, v1::ExportItem& item) {
  const auto found = index.taught_sounds().find(id);
  if (found == index.taught_sounds().end()) return;
  v1::ExportedSound& sound = *item.mutable_sound();
  sound.set_name(found->second.name());
  sound.set_clip_count(found->second.clip_count());
  for (const auto& example : found->second.examples()) *sound.add_examples() = Exported(example);
  for (const auto& print : found->second.prints()) *sound.add_prints() = Exported(print);
}

void ExportListening(const SpaceIndex& index, uint64_t id, v1::ExportItem& item) {
  const auto found = index.listening().find(id);
  if (found == index.listening().end()) return;
  v1::ListeningSpan& span = *item.mutable_listening();
  span.set_id(FormatId(id));
  span.set_device(found->second.device());
  v1::TimeRange& range = *span.mutable_range();
  *range.mutable_start_time() = ToProto(absl::FromUnixMicros(found->second.start_time_us()));
  *range.mutable_end_time() = ToProto(absl::FromUnixMicros(found->second.end_time_us()));
}

absl::Status ExportRecord(const SpaceView& view, RecordId id, v1::ExportItem& item) {
  const Row row = view->Find(id);
  if (row == kNoRow) return absl::OkStatus();
  ASSIGN_OR_RETURN(const stored::Record kept, view.Load(id));
  v1::ExportedRecord& out = *item.mutable_record();
  v1::Record& record = *out.mutable_record() =
      RecordReader(view, {.all_private = true}).Render(row);
  // As stored, before a voice's being marked as media hides them.
  record.set_role(static_cast<v1::Role>(kept.role()));
  if (kept.voice_id() != 0) {
    record.mutable_speaker()->set_id(FormatId(kept.voice_id()));
    record.mutable_speaker()->set_confidence(kept.speaker_confidence());
    record.mutable_speaker()->set_supplied(kept.speaker_supplied());
    record.mutable_speaker()->clear_display_name();
  }
  if (record.has_privacy()) record.mutable_privacy()->clear_people();
  for (const VoiceId person : kept.annotation().audience()) {
    const stored::Voice* voice = view->FindVoice(person);
    if (voice == nullptr) continue;
    record.mutable_privacy()->add_people(voice->name().empty() ? FormatId(person) : voice->name());
  }
  out.set_has_speech(kept.has_speech());
  out.set_shapes_voice(kept.shapes_voice());
  out.set_delivery_supplied(kept.delivery_supplied());
  for (const stored::Sound& sound : kept.faint_sounds()) {
    v1::Label& label = *out.add_faint_sounds();
    label.set_label(sound.label());
    label.set_score(sound.score());
  }
  for (const stored::Mishearing& mishearing : kept.mishearings()) {
    v1::Mishearing& exported = *out.add_mishearings();
    exported.set_meant(mishearing.meant());
    exported.set_heard_outline(mishearing.heard_outline());
  }
  if (kept.has_text_embedding()) *out.mutable_text_embedding() = Exported(kept.text_embedding());
  if (kept.has_voice_embedding()) *out.mutable_voice_embedding() = Exported(kept.voice_embedding());
  if (kept.has_sound_embedding()) *out.mutable_sound_embedding() = Exported(kept.sound_embedding());
  if (kept.has_prosody_embedding()) {
    *out.mutable_prosody_embedding() = Exported(kept.prosody_embedding());
  }
  if (kept.has_prosody()) *out.mutable_measures() = Exported(kept.prosody());
  if (kept.has_audio()) {
    ASSIGN_OR_RETURN(*out.mutable_audio(), view.LoadAudio(id));
  }
  return absl::OkStatus();
}

using Listing = std::vector<std::pair<v1::ExportItem::ItemCase, uint64_t>>;

// What to export, in order. `person` is 0 for the whole space.
Listing List(const SpaceIndex& index, VoiceId person) {
  Listing items = {{v1::ExportItem::kSpace, 0}};
  const auto add = [&](v1::ExportItem::ItemCase kind, const auto& table) {
    for (const auto& [id, value] : table) items.emplace_back(kind, id);
  };
  if (person != 0) {
    items.emplace_back(v1::ExportItem::kSpeaker, person);
  } else {
    add(v1::ExportItem::kSpeaker, index.voices());
    add(v1::ExportItem::kSound, index.taught_sounds());
    add(v1::ExportItem::kListening, index.listening());
  }
  for (const Row row : person != 0 ? index.VoiceRows(person) : index.rows()) {
    items.emplace_back(v1::ExportItem::kRecord, index.id(row));
  }
  return items;
}

}  // namespace

absl::Status Export(Store& store, const Models& models, const v1::ExportRequest& request,
                    absl::FunctionRef<bool(v1::ExportItem)> send) {
  VoiceId person = 0;
  Listing listing;
  {
    ASSIGN_OR_RETURN(const SpaceView view, store.Read(request.space()));
    if (!request.speaker().empty()) {
      ASSIGN_OR_RETURN(person, RequireSpeaker(*view, request.speaker()));
    }
    listing = List(*view, person);
  }
  const auto read = [&](v1::ExportItem::ItemCase kind,
                        uint64_t id) -> absl::StatusOr<v1::ExportItem> {
    ASSIGN_OR_RETURN(const SpaceView view, store.Read(request.space()));
    v1::ExportItem item;
    if (kind == v1::ExportItem::kSpace) *item.mutable_space() = RenderSpace(view->head());
    if (kind == v1::ExportItem::kSpace && person != 0) item.mutable_space()->clear_vocabulary();
    if (kind == v1::ExportItem::kSpeaker) ExportSpeaker(*view, id, models, item);
    if (kind == v1::ExportItem::kSound) ExportSound(*view, id, item);
    if (kind == v1::ExportItem::kListening) ExportListening(*view, id, item);
    if (kind == v1::ExportItem::kRecord) RETURN_IF_ERROR(ExportRecord(view, id, item));
    return item;
  };
  v1::ExportItem end;
  for (const auto& [kind, id] : listing) {
    ASSIGN_OR_RETURN(v1::ExportItem item, read(kind, id));
    if (item.item_case() == v1::ExportItem::ITEM_NOT_SET) continue;
    if (!send(std::move(item))) return absl::CancelledError("the export was stopped");
    end.mutable_end()->set_item_count(end.end().item_count() + 1);
  }
  return send(std::move(end)) ? absl::OkStatus() : absl::CancelledError("the export was stopped");
}

}  // namespace earwitness
