#include "server/ingest/commit/record_writer.h"

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"
#include "server/speakers/names.h"
#include "server/speakers/regroup.h"

namespace earwitness {
namespace {

// Clocks differ a little, so only a capture time further ahead than this is flagged.
constexpr absl::Duration kClockTolerance = absl::Minutes(5);

}  // namespace

void PlaceDraft(absl::Time origin, Draft& draft) {
  draft.record.set_capture_time_us(
      absl::ToUnixMicros(origin + SamplesToDuration(draft.range.begin)));
  draft.record.set_duration_us(absl::ToInt64Microseconds(SamplesToDuration(draft.range.size())));
}

absl::Status CheckMaySpeakAs(const SpaceIndex& index, std::optional<VoiceId> only_voice,
                             std::string_view speaker) {
  if (!only_voice || speaker.empty() || FindSpeaker(index, speaker) == *only_voice) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      "this token is for one person, and cannot store a turn as anyone else");
}

RecordWriter::RecordWriter(IngestContext& context, const SpaceView& view, SessionNamer& sessions,
                           std::optional<VoiceId> only_voice, stored::Change& change)
    : context_(context),
      view_(view),
      sessions_(sessions),
      only_voice_(only_voice),
      change_(change),
      attributor_(
          view, context.models.voice_encoder().model_id(),
          context.models.voice_encoder().thresholds(),
          [&store = context.store] { return store.NewId(); }, change) {}

bool RecordWriter::IsSomeoneElse(VoiceId voice) const {
  const stored::Voice* known = view_->FindVoice(voice);
  // Someone who opted out stays credited, so that their speech is dropped.
  return only_voice_ && voice != *only_voice_ && known != nullptr && !known->name().empty() &&
         !known->opted_out() && !known->media();
}

absl::Status RecordWriter::Add(Draft& draft) {
  RETURN_IF_ERROR(CheckMaySpeakAs(*view_, only_voice_, draft.speaker));
  Store& store = context_.store;
  stored::Record& record = draft.record;
  record.set_id(store.NewId());
  if (record.session().empty()) {
    record.set_session(sessions_.Name(*view_, record, [&] { return store.NewId(); }));
  }
  Preceding preceding = FindPreceding(*view_, change_, record);
  draft.clues.company = std::move(preceding.company);
  // Regrouping could credit it to someone whom this caller may not speak as.
  if (only_voice_) record.clear_voice_evidence();

  if (record.role() == stored::ROLE_ASSISTANT || record.role() == stored::ROLE_MEDIA) {
    record.clear_voice_embedding();
    record.clear_voice_evidence();
    if (record.role() == stored::ROLE_ASSISTANT && preceding.query) record.set_query(true);
  } else if (!draft.speaker.empty()) {
    RETURN_IF_ERROR(attributor_.CreditSupplied(draft.speaker, draft.clues, record));
  } else if (record.has_speech()) {
    RETURN_IF_ERROR(attributor_.CreditHeard(draft.clues, draft.media_playing, record));
    if (IsSomeoneElse(record.voice_id())) {
      record.clear_voice_id();
      record.clear_speaker_confidence();
      record.clear_speaker_supplied();
      record.clear_shapes_voice();
    }
  }
  // A voice that was new when the recognisers were compared starts from that comparison.
  const bool tallied =
      draft.tally && record.voice_id() != 0 &&
      (record.voice_id() == draft.tally_voice || view_->FindVoice(record.voice_id()) == nullptr);
  if (stored::Voice* voice = tallied ? attributor_.Edit(record.voice_id()) : nullptr;
      voice != nullptr && !voice->opted_out()) {
    voice->set_second_opinions(draft.tally->compared);
    voice->set_second_opinions_kept(draft.tally->improved);
  }

  if (draft.doubt != nullptr && record.role() == stored::ROLE_PERSON) {
    context_.meters.shed_second_opinions += context_.doubts.Hold(
        HeldDoubt(*view_, record.id(), only_voice_, store.Stamp(), draft.doubt));
  }

  stored::NewRecord& item = *change_.add_add_records();
  *item.mutable_record() = std::move(record);
  item.set_audio(std::move(draft.audio));
  return absl::OkStatus();
}

absl::Status RecordWriter::Amend(RecordId id, const Draft& draft) {
  if (view_->Find(id) == kNoRow) return absl::OkStatus();
  RETURN_IF_ERROR(CheckMaySpeakAs(*view_, only_voice_, draft.speaker));
  ASSIGN_OR_RETURN(stored::Record record, view_.Load(id));
  if (IsSomeoneElse(record.voice_id())) return absl::OkStatus();
  record.set_text(draft.record.text());
  record.set_text_confidence(draft.record.text_confidence());
  record.set_text_supplied(true);
  *record.mutable_text_embedding() = draft.record.text_embedding();
  record.set_external_id(draft.record.external_id());
  if (draft.record.query()) record.set_query(true);
  if (!draft.speaker.empty() && record.role() == stored::ROLE_PERSON) {
    const VoiceClues clues = {.speech = record.shapes_voice() ? kShapingSpeech : absl::Duration()};
    RETURN_IF_ERROR(attributor_.CreditSupplied(draft.speaker, clues, record));
    const stored::Voice* voice = view_->FindVoice(record.voice_id());
    if (voice != nullptr && voice->opted_out()) {
      change_.add_forget_records(id);
      return absl::OkStatus();
    }
  }
  *change_.add_update_records() = std::move(record);
  return absl::OkStatus();
}

absl::Status RecordWriter::Finish() {
  return only_voice_ ? absl::OkStatus() : RegroupSessions(view_, attributor_, change_);
}

bool IsFuture(const Store& store, absl::Time time) { return time > store.Now() + kClockTolerance; }

bool InPause(const Store& store, const stored::Settings& settings, const stored::Record& record) {
  const int64_t start = std::min(record.capture_time_us(), absl::ToUnixMicros(store.Now()));
  return std::ranges::any_of(settings.pauses(), [&](const stored::Pause& pause) {
    return start < pause.end_time_us() && start + record.duration_us() >= pause.start_time_us();
  });
}

}  // namespace earwitness
