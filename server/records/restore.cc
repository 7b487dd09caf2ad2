#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "models/prosody/prosody.h"
#include "proto/support/check_time.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/records/checks.h"
#include "server/records/export.h"
#include "server/records/mishearings.h"
#include "server/spaces/spaces.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"
#include "server/speakers/people.h"
#include "server/speakers/voice_labels.h"

namespace earwitness {
namespace {

constexpr size_t kMostDimensions = 4096;
constexpr int kMostExamples = 256;
constexpr absl::Duration kOldest = absl::Hours(50 * 365 * 24);

absl::StatusOr<uint64_t> ReadId(std::string_view text) {
  if (const uint64_t id = ParseId(text)) return id;
  return absl::InvalidArgumentError(absl::StrCat("'", text.substr(0, 32), "' is not an id"));
}

absl::StatusOr<int64_t> ReadTime(std::string_view field, const google::protobuf::Timestamp& time) {
  ASSIGN_OR_RETURN(const absl::Time checked, CheckTime(field, time));
  return absl::ToUnixMicros(checked);
}

absl::Status Read(const v1::Embedding& given, stored::Embedding* embedding) {
  if (given.int8_values().empty() || given.model_id().empty() || !std::isfinite(given.scale())) {
    return absl::InvalidArgumentError("an embedding needs a model id, values and a finite scale");
  }
  RETURN_IF_ERROR(CheckLength("an embedding", given.int8_values(), kMostDimensions));
  RETURN_IF_ERROR(CheckLength("a model id", given.model_id()));
  embedding->set_model_id(given.model_id());
  embedding->set_encoding(stored::Embedding::ENCODING_INT8);
  embedding->set_data(given.int8_values());
  embedding->set_scale(given.scale());
  return absl::OkStatus();
}

absl::Status Read(const v1::ProsodyMeasures& given, stored::Prosody* measures) {
  const bool fits = given.version() == prosody::kVersion ? given.values_size() == prosody::kCount
                                                         : given.values_size() <= kMostExamples;
  if (!fits || given.version() > UINT16_MAX ||
      !std::ranges::all_of(given.values(), [](float value) { return std::isfinite(value); })) {
    return absl::InvalidArgumentError("the prosody measures do not fit their version");
  }
  measures->set_version(given.version());
  *measures->mutable_measures() = given.values();
  return absl::OkStatus();
}

template <typename Given, typename Kept>
absl::Status ReadAll(const Given& given, Kept* kept) {
  if (given.size() > kMostExamples) {
    return absl::InvalidArgumentError(absl::StrCat("it has over ", kMostExamples, " examples"));
  }
  for (const auto& item : given) RETURN_IF_ERROR(Read(item, kept->Add()));
  return absl::OkStatus();
}

absl::Status ReadMishearings(const v1::ExportedRecord& item, stored::Record& record) {
  if (item.mishearings_size() > kMostMishearings) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has over ", kMostMishearings, " mishearings"));
  }
  for (const v1::Mishearing& given : item.mishearings()) {
    RETURN_IF_ERROR(CheckLength("a mishearing", given.meant(), kMaxNameBytes));
    RETURN_IF_ERROR(CheckLength("a mishearing", given.heard_outline(), kMaxNameBytes));
    // One whose words were edited out of the export has nothing left to teach.
    if (given.meant().empty() || !absl::StrContainsIgnoreCase(record.text(), given.meant()))
      continue;
    stored::Mishearing& mishearing = *record.add_mishearings();
    mishearing.set_meant(given.meant());
    mishearing.set_heard_outline(given.heard_outline());
  }
  return absl::OkStatus();
}

absl::Status ReadEvidence(const v1::ExportedRecord& item, stored::Record& record) {
  const v1::Record& given = item.record();
  record.set_text(given.text());
  record.set_text_confidence(given.text_confidence());
  record.set_text_supplied(given.text_supplied());
  record.set_not_understood(given.not_understood() && given.text().empty());
  RETURN_IF_ERROR(ReadMishearings(item, record));
  record.set_speaker_confidence(given.speaker().confidence());
  record.set_speaker_supplied(given.speaker().supplied());
  record.set_shapes_voice(item.shapes_voice());
  record.set_delivery_supplied(item.delivery_supplied());
  for (const v1::Label& label : given.delivery()) {
    if (item.delivery_supplied()) record.add_supplied_delivery(label.label());
  }
  for (const v1::Label& label : given.sounds()) {
    stored::Sound& sound = *record.add_sounds();
    sound.set_label(label.label());
    sound.set_score(label.score());
    sound.set_supplied(label.supplied());
  }
  v1::Record faint;
  *faint.mutable_sounds() = item.faint_sounds();
  RETURN_IF_ERROR(CheckRecord(faint));
  for (const v1::Label& label : faint.sounds()) {
    stored::Sound& sound = *record.add_faint_sounds();
    sound.set_label(label.label());
    sound.set_score(label.score());
  }
  absl::Status status;
  if (item.has_text_embedding())
    status.Update(Read(item.text_embedding(), record.mutable_text_embedding()));
  if (item.has_voice_embedding())
    status.Update(Read(item.voice_embedding(), record.mutable_voice_embedding()));
  if (item.has_sound_embedding())
    status.Update(Read(item.sound_embedding(), record.mutable_sound_embedding()));
  if (item.has_prosody_embedding()) {
    status.Update(Read(item.prosody_embedding(), record.mutable_prosody_embedding()));
  }
  if (item.has_measures()) status.Update(Read(item.measures(), record.mutable_prosody()));
  for (const int kind : given.not_kept()) {
    if (kind == 0 || !stored::Kind_IsValid(kind))
      return absl::InvalidArgumentError("not_kept is invalid");
    Strip(static_cast<stored::Kind>(kind), record);
  }
  return status;
}

// Turns items into changes to one space.
class Restorer {
 public:
  Restorer(Store& store, const SpaceView& view, const v1::RestoreRequest& request)
      : store_(store), view_(view), request_(request) {
    change_.set_include_forgotten(request.include_forgotten());
  }

  // The records if `records` is set, and otherwise all the other items.
  absl::StatusOr<stored::Change> Run(bool records) && {
    for (int i = 0; i < request_.items_size(); ++i) {
      if (request_.items(i).has_record() != records) continue;
      if (const absl::Status status = Add(request_.items(i)); !status.ok()) {
        return absl::Status(status.code(), absl::StrCat("items[", i, "]: ", status.message()));
      }
    }
    return std::move(change_);
  }

 private:
  absl::Status Add(const v1::ExportItem& item) {
    switch (item.item_case()) {
      case v1::ExportItem::kSpace:
        return AddSettings(item.space());
      case v1::ExportItem::kSpeaker:
        return AddSpeaker(item.speaker());
      case v1::ExportItem::kSound:
        return AddSound(item.sound());
      case v1::ExportItem::kListening:
        return AddListening(item.listening());
      case v1::ExportItem::kRecord:
        return AddRecord(item.record());
      case v1::ExportItem::kEnd:
        return absl::OkStatus();
      default:
        return absl::InvalidArgumentError("the item is empty");
    }
  }

  absl::StatusOr<bool> Skips(uint64_t id) const {
    return request_.include_forgotten() ? false : view_.IsForgotten(id);
  }

  absl::Status AddSettings(const v1::Space& space) {
    ASSIGN_OR_RETURN(stored::Settings settings, Overlay(view_->settings(), space));
    if (view_->head().sequence() <= 1) {
      *change_.mutable_settings() = std::move(settings);
    } else if (request_.include_forgotten() && view_->settings().vocabulary().empty()) {
      *change_.mutable_settings() = view_->settings();
      *change_.mutable_settings()->mutable_vocabulary() = settings.vocabulary();
    }
    return absl::OkStatus();
  }

  absl::Status AddSpeaker(const v1::ExportedSpeaker& item) {
    const v1::Speaker& speaker = item.speaker();
    stored::Voice voice;
    ASSIGN_OR_RETURN(const VoiceId id, ReadId(speaker.id()));
    voice.set_id(id);
    if (speaker.has_name()) RETURN_IF_ERROR(CheckName(speaker.name()));
    voice.set_name(speaker.name());
    for (const std::string& alias : speaker.aliases()) {
      RETURN_IF_ERROR(CheckName(alias));
      if (FindSpeaker(*view_, alias) == 0 && voice.aliases_size() < kMaxAliases)
        voice.add_aliases(alias);
    }
    voice.set_media(speaker.media());
    voice.set_opted_out(speaker.opted_out());
    voice.set_owner(item.owner() && FindOwner(*view_) == 0);
    RETURN_IF_ERROR(ReadAll(item.voiceprints(), voice.mutable_voiceprints()));
    RETURN_IF_ERROR(ReadAll(item.usual_voice(), voice.mutable_usual_voice()));
    // Someone whom the space knows by this name takes the records, and stays as they are.
    if (Known(speaker.id(), speaker.name()) == 0) *change_.add_put_voices() = std::move(voice);
    return absl::OkStatus();
  }

  VoiceId Known(std::string_view id, std::string_view name) const {
    if (view_->FindVoice(ParseId(id)) != nullptr) return ParseId(id);
    return name.empty() ? 0 : FindSpeaker(*view_, name);
  }

  absl::Status AddSound(const v1::ExportedSound& item) {
    stored::TaughtSound sound;
    sound.set_id(store_.NewId());
    RETURN_IF_ERROR(CheckName(item.name()));
    sound.set_name(item.name());
    sound.set_clip_count(item.clip_count());
    RETURN_IF_ERROR(ReadAll(item.examples(), sound.mutable_examples()));
    RETURN_IF_ERROR(ReadAll(item.prints(), sound.mutable_prints()));
    ASSIGN_OR_RETURN(const bool skip, Skips(view_.Key("sound", FoldName(item.name()))));
    const bool known = std::ranges::any_of(view_->taught_sounds(), [&](const auto& taught) {
      return FoldName(taught.second.name()) == FoldName(item.name());
    });
    if (!skip && !known) *change_.add_put_sounds() = std::move(sound);
    return absl::OkStatus();
  }

  absl::Status AddListening(const v1::ListeningSpan& item) {
    ASSIGN_OR_RETURN(const uint64_t id, ReadId(item.id()));
    ASSIGN_OR_RETURN(const int64_t start, ReadTime("start_time", item.range().start_time()));
    ASSIGN_OR_RETURN(const int64_t end, ReadTime("end_time", item.range().end_time()));
    RETURN_IF_ERROR(CheckLength("device", item.device()));
    ASSIGN_OR_RETURN(const bool skip, Skips(id));
    if (skip || view_->listening().contains(id)) return absl::OkStatus();
    stored::Listening& span = *change_.add_put_listening();
    span.set_id(id);
    span.set_device(item.device());
    span.set_start_time_us(start);
    span.set_end_time_us(end);
    return absl::OkStatus();
  }

  absl::Status AddRecord(const v1::ExportedRecord& item) {
    const v1::Record& given = item.record();
    RETURN_IF_ERROR(CheckRecord(given));
    RETURN_IF_ERROR(CheckLength("external_id", given.external_id()));
    RETURN_IF_ERROR(CheckLength("session", given.session()));
    RETURN_IF_ERROR(CheckLength("device", given.device()));
    ASSIGN_OR_RETURN(const RecordId id, ReadId(given.id()));
    ASSIGN_OR_RETURN(const int64_t captured, ReadTime("capture_time", given.capture_time()));
    absl::Time received = store_.Now();
    if (given.has_receive_time()) {
      ASSIGN_OR_RETURN(received, CheckTime("receive_time", given.receive_time()));
    }
    const absl::Duration duration = FromProto(given.duration());
    if (duration < absl::ZeroDuration() || duration > absl::Hours(24)) {
      return absl::InvalidArgumentError("duration must be from 0 to 24 hours");
    }
    stored::NewRecord& added = *change_.add_add_records();
    added.set_audio(item.audio());
    stored::Record& record = *added.mutable_record();
    record.set_id(id);
    record.set_external_id(given.external_id());
    record.set_session(given.session());
    record.set_device(given.device());
    record.set_role(static_cast<stored::Role>(given.role()));
    record.set_capture_time_us(captured);
    record.set_receive_time_us(absl::ToUnixMicros(received));
    // Its retention goes on from where it was.
    const absl::Duration age = std::clamp(store_.Now() - received, absl::ZeroDuration(), kOldest);
    record.set_receive_stamp(store_.Stamp() - absl::ToInt64Microseconds(age));
    record.set_duration_us(absl::ToInt64Microseconds(duration));
    record.set_has_speech(item.has_speech());
    record.set_query(given.query());
    record.set_captured_in_future(given.captured_in_future());
    record.set_voice_id(Known(given.speaker().id(), given.speaker().name()));
    RETURN_IF_ERROR(ReadEvidence(item, record));
    SetMetadata(given.metadata(), record);
    if (given.has_privacy()) {
      // It stays private, even if some of those who could see it are not in this space.
      v1::Privacy privacy;
      for (const std::string& person : given.privacy().people()) {
        if (FindSpeaker(*view_, person) != 0) privacy.add_people(person);
      }
      RETURN_IF_ERROR(SetPrivacy(*view_, privacy, record));
    }
    return given.external_id().empty() ? absl::OkStatus() : AddReceipt(record);
  }

  // A receipt in the change either opens the turn, or stops the record because the turn has come by
  // another way. A turn that an earlier batch opened needs neither.
  absl::Status AddReceipt(stored::Record& record) {
    const uint64_t key = view_.Key("turn", record.external_id());
    record.mutable_source()->set_turn_key(key);
    if (!turns_.insert(key).second) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto old, view_.FindReceipt(key));
    const bool other_way =
        old && std::ranges::count(old->record_ids(), record.id()) == 0 &&
        (old->forgotten() ? !request_.include_forgotten() : old->content_key() != 0);
    if (!old || other_way) change_.add_receipts()->set_turn_key(key);
    return absl::OkStatus();
  }

  Store& store_;
  const SpaceView& view_;
  const v1::RestoreRequest& request_;
  stored::Change change_;
  absl::flat_hash_set<uint64_t> turns_;
};

absl::Status Validate(Store& store, const v1::RestoreRequest& request) {
  ASSIGN_OR_RETURN(const SpaceView view, store.Read(request.space()));
  RETURN_IF_ERROR(Restorer(store, view, request).Run(/*records=*/false).status());
  return Restorer(store, view, request).Run(/*records=*/true).status();
}

}  // namespace

absl::StatusOr<v1::RestoreResponse> Restore(Store& store, const v1::RestoreRequest& request) {
  RETURN_IF_ERROR(Validate(store, request));
  v1::RestoreResponse response;
  if (request.validate_only()) return response;
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.FindOrCreate(request.space(), ""));
  // The speakers go first, so that the records can find them.
  for (const bool records : {false, true}) {
    ASSIGN_OR_RETURN(const Applied applied, space->Write([&](const SpaceView& view) {
      return Restorer(store, view, request).Run(records);
    }));
    response.set_added_count(applied.added.size());
    response.set_repeated_count(applied.repeated);
    response.set_forgotten_count(applied.forgotten);
  }
  return response;
}

}  // namespace earwitness
