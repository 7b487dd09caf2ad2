#ifndef EARWITNESS_SERVER_SPEAKERS_ATTRIBUTOR_H_
#define EARWITNESS_SERVER_SPEAKERS_ATTRIBUTOR_H_

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "models/voice/voice_encoder.h"
#include "server/speakers/identify.h"
#include "server/speakers/profiles.h"
#include "storage/space_view.h"

namespace earwitness {

// Past this many, a newcomer takes the place of a voice that was hardly heard, or stays unknown.
inline constexpr size_t kMaxUnnamedVoices = 64;

// Credits the records of one change to speakers, each by itself, and puts the voices that it
// creates in that change. Make one inside `Space::Write`.
class Attributor {
 public:
  // `view` and `change` must outlive the attributor.
  Attributor(const SpaceView& view, std::string_view model_id, VoiceEncoder::Thresholds thresholds,
             std::function<VoiceId()> new_id, stored::Change& change);

  // Credits the record to the speaker whom the client named, creating that person if need be.
  absl::Status CreditSupplied(std::string_view speaker, const VoiceClues& clues,
                              stored::Record& record);

  // Credits the record by its voice embedding. While media plays, a voice with no name is media.
  // What matches no one is the owner's, unless it is clearly another voice than theirs.
  absl::Status CreditHeard(const VoiceClues& clues, bool media_playing, stored::Record& record);

  // The voice as the change will put it; null if there is none.
  stored::Voice* Edit(VoiceId id);
  const stored::Voice* Find(VoiceId id) const;

  // Returns 0 if there is no room for one.
  absl::StatusOr<VoiceId> AddUnnamedVoice();
  // Spares the voice when room is made for another.
  void Keep(VoiceId id) { credited_.insert(id); }
  // Removes an unnamed voice whose records the change has all credited to others.
  void Drop(VoiceId id);

  const Profiles& profiles() const { return profiles_; }
  const VoiceEncoder::Thresholds& thresholds() const { return thresholds_; }

 private:
  // Whether to credit the owner with a record that matched no voice.
  bool MayBeOwner(VoiceId owner, const Verdict& verdict, const stored::Record& record) const;
  // Returns whether there is room for another unnamed voice.
  absl::StatusOr<bool> MakeRoom();
  void Credit(VoiceMatch match, bool shapes, stored::Record& record);

  const SpaceView& view_;
  const VoiceEncoder::Thresholds thresholds_;
  const std::function<VoiceId()> new_id_;
  stored::Change& change_;
  Profiles profiles_;
  // By folded name.
  absl::flat_hash_map<std::string, VoiceId> supplied_;
  absl::flat_hash_set<VoiceId> credited_;
  size_t new_named_ = 0;
  size_t new_unnamed_ = 0;
};

// The change that adds `enrolment`'s voiceprints and usual voice to the person of its name, who is
// created under its id if need be. Unnamed voices that are surely the same become that person.
absl::StatusOr<stored::Change> EnrolmentChange(const SpaceView& view,
                                               const stored::Voice& enrolment,
                                               const VoiceEncoder::Thresholds& thresholds);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_ATTRIBUTOR_H_
