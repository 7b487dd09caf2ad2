#include "server/speakers/record_reader.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_map.h"
#include "models/prosody/prosody.h"
#include "proto/support/proto_time.h"
#include "server/delivery/delivery.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_labels.h"
#include "storage/index/embedding.h"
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
  const UsualVoice& Of(const SpaceView& view, VoiceId voice) {
    auto [it, is_new] = known.try_emplace(voice);
    if (is_new) it->second = UsualVoice::Of(view, voice);
    return it->second;
  }

  absl::flat_hash_map<VoiceId, UsualVoice> known;
};

Visibility Visibility::For(const SpaceIndex& index, std::string_view named) const {
  Visibility seen = *this;
  seen.asker = only_voice.value_or(named.empty() ? FindOwner(index) : FindSpeaker(index, named));
  return seen;
}

RecordReader::RecordReader(const SpaceView& view, Visibility visibility)
    : view_(view),
      visibility_(visibility),
      usual_voices_(std::make_unique<UsualVoices>()),
      hidden_(visibility.all_private ? RowMask() : RowsHiddenFrom(*view, visibility.asker)) {}

RecordReader::~RecordReader() = default;

bool RecordReader::Visible(Row row) const {
  if (view_->id(row) == 0 || (!hidden_.empty() && hidden_[row])) return false;
  return !visibility_.only_voice ||
         (view_->voice(row) != 0 && view_->voice(row) == *visibility_.only_voice);
}

absl::Span<const Row> RecordReader::rows() const {
  const absl::Span<const Row> all =
      visibility_.only_voice ? view_->VoiceRows(*visibility_.only_voice) : view_->rows();
  if (hidden_.empty()) return all;
  if (!shown_) {
    shown_.emplace().reserve(all.size());
    std::ranges::copy_if(all, std::back_inserter(*shown_), [&](Row row) { return !hidden_[row]; });
  }
  return *shown_;
}

stored::Role RecordReader::Role(Row row) const {
  if (view_->role(row) != stored::ROLE_PERSON || view_->voice(row) == 0) return view_->role(row);
  const stored::Voice* voice = view_->FindVoice(view_->voice(row));
  return voice != nullptr && voice->media() ? stored::ROLE_MEDIA : view_->role(row);
}

VoiceId RecordReader::Person(Row row) const {
  if (view_->role(row) == stored::ROLE_ASSISTANT || view_->role(row) == stored::ROLE_MEDIA)
    return 0;
  const stored::Voice* voice = view_->FindVoice(view_->voice(row));
  return voice == nullptr || voice->media() ? 0 : view_->voice(row);
}

DeliveryLabelList RecordReader::Delivery(Row row, bool emotions, bool faint) const {
  DeliveryLabelList labels;
  if (!visibility_.delivery) return labels;
  if (view_->delivery_supplied(row)) {
    for (const Symbol label : view_->supplied_delivery(row)) {
      labels.push_back({.label = view_->Name(label), .score = 1, .supplied = true});
    }
  } else if (!view_.prosody(row).empty()) {
    const UsualVoice& usual = usual_voices_->Of(view_, view_->voice(row));
    for (const HeardDelivery& heard :
         LabelDelivery(view_.prosody_version(row), view_.prosody(row), usual, emotions,
                       faint ? kFaintDeliveryScore : kDeliveryScore)) {
      labels.push_back({.label = heard.label, .score = heard.score});
    }
  }
  return labels;
}

v1::Record RecordReader::Render(Row row) const {
  v1::Record out;
  out.set_id(FormatId(view_->id(row)));
  out.set_external_id(view_.external_id(row));
  out.set_session(view_->Name(view_->session(row)));
  out.set_device(view_->Name(view_->device(row)));
  out.set_role(static_cast<v1::Role>(Role(row)));
  *out.mutable_capture_time() = ToProto(view_->capture_time(row));
  *out.mutable_receive_time() = ToProto(view_.receive_time(row));
  *out.mutable_duration() = ToProto(view_->duration(row));
  out.set_text(view_.text(row));
  out.set_text_confidence(view_.text_confidence(row));
  out.set_text_supplied(view_->text_supplied(row));
  out.set_not_understood(view_->not_understood(row));
  out.set_query(view_->query(row));
  out.set_captured_in_future(view_->captured_in_future(row));
  // Audio would give away the delivery that such a caller may not see.
  out.set_has_audio(view_->has_audio(row) && visibility_.delivery);

  if (const VoiceId person = Person(row); person != 0) {
    v1::Attribution& speaker = *out.mutable_speaker() = Identify(person);
    speaker.set_confidence(view_.speaker_confidence(row));
    speaker.set_supplied(view_->speaker_supplied(row));
  }
  for (const DeliveryLabel& label : Delivery(row)) {
    AddLabel(label.label, label.score, label.supplied, *out.mutable_delivery());
  }
  for (const SoundTag& sound : view_->sounds(row)) {
    AddLabel(view_->Name(sound.label), sound.score, sound.supplied, *out.mutable_sounds());
  }
  if (visibility_.delivery && view_.prosody_version(row) == prosody::kVersion &&
      view_.prosody(row).size() == prosody::kCount) {
    *out.mutable_prosody() = RenderProsody(view_.prosody(row));
  }
  for (const stored::Kind kind : kAllKinds) {
    if (!view_->kept(row, kind)) out.add_not_kept(static_cast<v1::EvidenceKind>(kind));
  }
  RenderAnnotation(*view_, row, out);
  return out;
}

v1::Attribution RecordReader::Identify(VoiceId voice) const {
  const stored::Voice& known = *view_->FindVoice(voice);
  v1::Attribution out;
  out.set_id(FormatId(voice));
  if (!known.name().empty()) out.set_name(known.name());
  out.set_display_name(DisplayName(*view_, known));
  return out;
}

}  // namespace earwitness
