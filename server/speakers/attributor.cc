#include "server/speakers/attributor.h"

#include <algorithm>
#include <utility>

#include "proto/support/status_macros.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_changes.h"
#include "server/speakers/voice_labels.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// A voice with more records than this is a regular, and keeps its place until it lapses.
constexpr size_t kMostRecordsOfAPasserBy = 3;

constexpr float kNewVoiceConfidence = 0.9F;

bool IsDeleted(const stored::Change& change, VoiceId id) {
  return std::ranges::count(change.delete_voices(), id) > 0;
}

bool WasHeard(const stored::Record& record) {
  return record.has_voice_embedding() || record.has_prosody() || !record.text_supplied();
}

}  // namespace

Attributor::Attributor(const SpaceView& view, std::string_view model_id,
                       VoiceEncoder::Thresholds thresholds, std::function<VoiceId()> new_id,
                       stored::Change& change)
    : view_(view),
      thresholds_(thresholds),
      new_id_(std::move(new_id)),
      change_(change),
      profiles_(*view, model_id) {}

const stored::Voice* Attributor::Find(VoiceId id) const {
  const auto it = std::ranges::find(change_.put_voices(), id, &stored::Voice::id);
  if (it != change_.put_voices().end()) return &*it;
  return IsDeleted(change_, id) ? nullptr : view_->FindVoice(id);
}

stored::Voice* Attributor::Edit(VoiceId id) {
  for (stored::Voice& voice : *change_.mutable_put_voices()) {
    if (voice.id() == id) return &voice;
  }
  const stored::Voice* voice = Find(id);
  return voice == nullptr ? nullptr : &(*change_.add_put_voices() = *voice);
}

void Attributor::Credit(VoiceMatch match, bool shapes, stored::Record& record) {
  const stored::Voice& voice = *Find(match.voice);
  Keep(match.voice);
  record.set_voice_id(match.voice);
  record.set_speaker_confidence(match.confidence);
  record.set_shapes_voice(shapes);
  if (voice.media() && record.has_speech()) record.set_role(stored::ROLE_MEDIA);
  if (shapes) profiles_.Hear(voice, record.voice_embedding());
}

absl::Status Attributor::CreditSupplied(std::string_view speaker, const VoiceClues& clues,
                                        stored::Record& record) {
  record.clear_voice_evidence();
  VoiceId& id = supplied_[FoldName(speaker)];
  if (id == 0) id = FindSpeaker(*view_, speaker);
  if (id == 0 && view_->settings().policy().speaker().off()) return absl::OkStatus();
  if (id == 0) {
    ASSIGN_OR_RETURN(*change_.add_put_voices(),
                     NamedVoice(*view_, id = new_id_(), speaker, new_named_++));
  }
  if (Find(id) == nullptr) return absl::OkStatus();

  // A client can be wrong about who spoke, so a clearly different voice teaches nothing.
  bool shapes = record.has_voice_embedding() && clues.speech >= kShapingSpeech && !clues.strained;
  if (const Profile* profile = profiles_.Find(id); shapes && profile != nullptr) {
    const float cosine = CosineOf(Dequantize(record.voice_embedding()), profile->Center());
    shapes = cosine >= thresholds_.different;
  }
  Credit({.voice = id, .confidence = 1}, shapes, record);
  record.set_speaker_supplied(true);
  return absl::OkStatus();
}

absl::Status Attributor::CreditHeard(const VoiceClues& clues, bool media_playing,
                                     stored::Record& record) {
  const Verdict verdict = Judge(profiles_, record.voice_embedding(), clues, thresholds_);
  const stored::Voice* voice = Find(verdict.match.voice);
  if (media_playing && (voice == nullptr || IsAnonymous(*voice))) {
    record.set_role(stored::ROLE_MEDIA);
    record.clear_voice_embedding();
    record.clear_voice_evidence();
  } else if (voice != nullptr) {
    Credit(verdict.match, verdict.typical && !media_playing, record);
  } else if (const VoiceId owner = FindOwner(*view_); MayBeOwner(owner, verdict, record)) {
    // A guess may start the owner's profile, and never shapes one that it failed to match.
    const bool starts = profiles_.Find(owner) == nullptr;
    RETURN_IF_ERROR(CreditSupplied(FormatId(owner), starts ? clues : VoiceClues(), record));
    if (WasHeard(record)) {
      record.set_speaker_supplied(false);
      record.set_speaker_confidence(kGuessedSpeaker);
    }
  } else if (const stored::Policy& policy = view_->settings().policy();
             verdict.newcomer && !policy.speaker().off() && !policy.enrolled_only()) {
    ASSIGN_OR_RETURN(const VoiceId id, AddUnnamedVoice());
    if (id != 0) Credit({.voice = id, .confidence = kNewVoiceConfidence}, true, record);
  }
  return absl::OkStatus();
}

absl::StatusOr<VoiceId> Attributor::AddUnnamedVoice() {
  ASSIGN_OR_RETURN(const bool room, MakeRoom());
  if (!room) return VoiceId{0};
  const int number = NextVoiceNumber(*view_, change_);
  stored::Voice& newcomer = *change_.add_put_voices();
  newcomer.set_id(new_id_());
  newcomer.set_number(number);
  ++new_unnamed_;
  return newcomer.id();
}

void Attributor::Drop(VoiceId id) {
  auto& puts = *change_.mutable_put_voices();
  const auto put = std::ranges::find(puts, id, &stored::Voice::id);
  if (put != puts.end()) puts.erase(put);
  if (view_->FindVoice(id) != nullptr) {
    change_.add_delete_voices(id);
  } else {
    --new_unnamed_;
  }
  profiles_.Remove(id);
}

bool Attributor::MayBeOwner(VoiceId owner, const Verdict& verdict,
                            const stored::Record& record) const {
  if (owner == 0) return false;
  if (!WasHeard(record)) return true;
  return !view_->settings().policy().enrolled_only() &&
         !(verdict.newcomer && profiles_.Find(owner) != nullptr);
}

absl::StatusOr<bool> Attributor::MakeRoom() {
  size_t count = new_unnamed_;
  VoiceId least = 0;
  size_t fewest = kMostRecordsOfAPasserBy + 1;
  for (const auto& [id, voice] : view_->voices()) {
    if (!IsAnonymous(voice) || IsDeleted(change_, id)) continue;
    ++count;
    const size_t records = view_->VoiceRows(id).size();
    if (records < fewest && !credited_.contains(id)) {
      least = id;
      fewest = records;
    }
  }
  if (count < kMaxUnnamedVoices) return true;
  if (least == 0) return false;
  RETURN_IF_ERROR(RetireVoice(view_, least, 0, change_));
  profiles_.Remove(least);
  return true;
}

absl::StatusOr<stored::Change> EnrolmentChange(const SpaceView& view,
                                               const stored::Voice& enrolment,
                                               const VoiceEncoder::Thresholds& thresholds) {
  const std::string& model_id = enrolment.voiceprints(0).model_id();
  HeardVoice sample;
  for (const stored::Embedding& voiceprint : enrolment.voiceprints()) Count(voiceprint, sample);
  std::vector<VoiceId> twins;
  const Profiles profiles(*view, model_id);
  const stored::Voice* known = view->FindVoice(FindSpeaker(*view, enrolment.name()));
  for (const Profile& profile : profiles.all()) {
    const stored::Voice* voice = view->FindVoice(profile.voice);
    if (voice != known && IsAnonymous(*voice) &&
        CosineOf(sample.sum, profile.Center()) >= thresholds.sure) {
      twins.push_back(profile.voice);
    }
  }

  stored::Voice person;
  if (known != nullptr) {
    person = *known;
  } else {
    ASSIGN_OR_RETURN(person, NamedVoice(*view, enrolment.id(), enrolment.name()));
    if (!twins.empty()) {
      person.set_id(twins.front());
      twins.erase(twins.begin());
    }
  }
  auto& voiceprints = *person.mutable_voiceprints();
  const auto stale = [&](const stored::Embedding& old) { return old.model_id() != model_id; };
  voiceprints.erase(std::remove_if(voiceprints.begin(), voiceprints.end(), stale),
                    voiceprints.end());
  AddEnrolment(enrolment, person);

  stored::Change change;
  if (person.opted_out()) person.clear_usual_voice();
  for (const VoiceId twin : person.opted_out() ? std::vector<VoiceId>() : twins) {
    RETURN_IF_ERROR(RetireVoice(view, twin, person.id(), change));
  }
  *change.add_put_voices() = std::move(person);
  return change;
}

}  // namespace earwitness
