#include "server/speakers/record_reader.h"

#include "absl/container/flat_hash_map.h"
#include "models/prosody/prosody.h"
#include "proto/support/proto_time.h"
#include "server/delivery/delivery.h"
#include "storage/policy.h"

namespace earwitness {
namespace {

void AddLabel(std::string_view name, float score, bool supplied,
              google::protobuf::RepeatedPtrField<v1::Label>& labels) {
  v1::Label& label = *labels.Add();
  label.set_label(name);
  label.set_score(score);
  label.set_supplied(supplied);
}

v1::Prosody RenderProsody(absl::Span<const float> measures) {
  v1::Prosody out;
  out.set_pitch_hz(measures[prosody::kPitchHz]);
  out.set_pitch_range_semitones(measures[prosody::kPitchRangeSemitones]);
  out.set_energy_db(measures[prosody::kEnergyDb]);
  out.set_voicing(measures[prosody::kVoicing]);
  out.set_spectral_tilt_db(measures[prosody::kSpectralTiltDb]);
  out.set_syllables_per_second(measures[prosody::kSyllablesPerSecond]);
  out.set_pause_share(measures[prosody::kPauseShare]);
  return out;
}

}  // namespace

struct RecordReader::UsualVoices {
  const UsualVoice& Of(const SpaceIndex& index, VoiceId voice) {
    auto [it, is_new] = known.try_emplace(voice);
    if (is_new) it->second = UsualVoice::Of(index, voice);
    return it->second;
  }

  absl::flat_hash_map<VoiceId, UsualVoice> known;
};

RecordReader::RecordReader(const SpaceView& view, Visibility visibility)
    : view_(view), visibility_(visibility), usual_voices_(std::make_unique<UsualVoices>()) {}

RecordReader::~RecordReader() = default;

bool RecordReader::Visible(Row row) const {
  const Entry& entry = view_->entry(row);
  if (entry.id == 0) return false;
  return !visibility_.only_voice || (entry.voice != 0 && entry.voice == *visibility_.only_voice);
}

stored::Role RecordReader::Role(Row row) const {
  const Entry& entry = view_->entry(row);
  if (entry.role != stored::ROLE_PERSON || entry.voice == 0) return entry.role;
  const stored::Voice* voice = view_->FindVoice(entry.voice);
  return voice != nullptr && voice->media() ? stored::ROLE_MEDIA : entry.role;
}

VoiceId RecordReader::Person(Row row) const {
  const Entry& entry = view_->entry(row);
  if (entry.role == stored::ROLE_ASSISTANT || entry.role == stored::ROLE_MEDIA) return 0;
  const stored::Voice* voice = view_->FindVoice(entry.voice);
  return voice == nullptr || voice->media() ? 0 : entry.voice;
}

DeliveryLabelList RecordReader::Delivery(Row row, bool emotions) const {
  DeliveryLabelList labels;
  if (!visibility_.delivery) return labels;
  const Entry& entry = view_->entry(row);
  if (entry.delivery_supplied) {
    for (const Symbol label : entry.supplied_delivery) {
      labels.push_back({.label = view_->Name(label), .score = 1, .supplied = true});
    }
  } else if (!entry.prosody.empty()) {
    const UsualVoice& usual = usual_voices_->Of(*view_, entry.voice);
    for (const HeardDelivery& heard :
         LabelDelivery(entry.prosody_version, entry.prosody, usual, emotions)) {
      labels.push_back({.label = heard.label, .score = heard.score});
    }
  }
  return labels;
}

v1::Record RecordReader::Render(Row row) const {
  const Entry& entry = view_->entry(row);
  v1::Record out;
  out.set_id(FormatId(entry.id));
  out.set_external_id(entry.external_id);
  out.set_session(view_->Name(entry.session));
  out.set_device(view_->Name(entry.device));
  out.set_role(static_cast<v1::Role>(Role(row)));
  *out.mutable_capture_time() = ToProto(entry.capture_time);
  *out.mutable_receive_time() = ToProto(entry.receive_time);
  *out.mutable_duration() = ToProto(entry.duration);
  out.set_text(entry.text);
  out.set_text_confidence(entry.text_confidence);
  out.set_text_supplied(entry.text_supplied);
  out.set_query(entry.query);
  out.set_captured_in_future(entry.captured_in_future);
  // Audio would give away the delivery that such a caller may not see.
  out.set_has_audio(entry.has_audio && visibility_.delivery);

  if (const VoiceId person = Person(row); person != 0) {
    v1::Attribution& speaker = *out.mutable_speaker();
    speaker.set_id(FormatId(person));
    const std::string& name = view_->FindVoice(person)->name();
    if (!name.empty()) speaker.set_name(name);
    speaker.set_confidence(entry.speaker_confidence);
    speaker.set_supplied(entry.speaker_supplied);
  }
  for (const DeliveryLabel& label : Delivery(row)) {
    AddLabel(label.label, label.score, label.supplied, *out.mutable_delivery());
  }
  for (const SoundTag& sound : entry.sounds) {
    AddLabel(view_->Name(sound.label), sound.score, sound.supplied, *out.mutable_sounds());
  }
  if (visibility_.delivery && entry.prosody_version == prosody::kVersion &&
      entry.prosody.size() == prosody::kCount) {
    *out.mutable_prosody() = RenderProsody(entry.prosody);
  }
  for (const stored::Kind kind : kAllKinds) {
    if (!entry.kept(kind)) out.add_not_kept(static_cast<v1::EvidenceKind>(kind));
  }
  return out;
}

}  // namespace earwitness
