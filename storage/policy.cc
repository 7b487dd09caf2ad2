#include "storage/policy.h"

#include <algorithm>

#include "absl/time/time.h"
#include "storage/index/embedding.h"

namespace earwitness {

stored::Policy DefaultPolicy() {
  constexpr absl::Duration kDay = absl::Hours(24);
  stored::Policy policy;
  policy.mutable_audio()->set_off(true);
  policy.mutable_media_records()->set_period_us(absl::ToInt64Microseconds(7 * kDay));
  policy.mutable_sound_records()->set_period_us(absl::ToInt64Microseconds(90 * kDay));
  return policy;
}

const stored::Retention& RetentionOf(const stored::Policy& policy, stored::Kind kind) {
  switch (kind) {
    case stored::KIND_SPEAKER:
      return policy.speaker();
    case stored::KIND_DELIVERY:
      return policy.delivery();
    case stored::KIND_SOUND:
      return policy.sound();
    default:
      return policy.words();
  }
}

const stored::Retention* RecordRetention(const stored::Policy& policy, stored::Role role,
                                         bool has_speech) {
  if (!has_speech) return &policy.sound_records();
  return role == stored::ROLE_MEDIA ? &policy.media_records() : nullptr;
}

int64_t ExpiryStamp(const stored::Retention& retention, int64_t receive_stamp) {
  if (retention.off()) return kAlways;
  return retention.period_us() > 0 ? receive_stamp + retention.period_us() : kNever;
}

void Strip(stored::Kind kind, stored::Record& record) {
  switch (kind) {
    case stored::KIND_SPEAKER:
      record.clear_voice_id();
      record.clear_speaker_confidence();
      record.clear_speaker_supplied();
      record.clear_shapes_voice();
      record.clear_voice_embedding();
      record.clear_voice_evidence();
      break;
    case stored::KIND_DELIVERY:
      record.clear_prosody();
      record.clear_delivery_supplied();
      record.clear_supplied_delivery();
      record.clear_prosody_embedding();
      if (record.has_voice_evidence()) record.mutable_voice_evidence()->clear_strained();
      break;
    case stored::KIND_SOUND:
      record.clear_sounds();
      record.clear_faint_sounds();
      record.clear_sound_embedding();
      break;
    default:
      record.clear_text();
      record.clear_text_confidence();
      record.clear_text_supplied();
      record.clear_text_embedding();
      record.clear_not_understood();
      record.clear_mishearings();
  }
  if (std::ranges::count(record.not_kept(), kind) == 0) record.add_not_kept(kind);
}

bool IsHollow(const stored::Record& record) {
  if (record.has_audio()) return false;
  if (!record.has_speech()) return std::ranges::count(record.not_kept(), stored::KIND_SOUND) > 0;
  return record.not_kept_size() == std::ssize(kAllKinds);
}

}  // namespace earwitness
