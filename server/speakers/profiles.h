#ifndef EARWITNESS_SERVER_SPEAKERS_PROFILES_H_
#define EARWITNESS_SERVER_SPEAKERS_PROFILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/space_index.h"

namespace earwitness {

// A record with less speech than this says too little about a voice to shape its profile.
inline constexpr absl::Duration kShapingSpeech = absl::Milliseconds(1500);

// What is known of how one voice sounds, for one voice model.
struct Profile {
  VoiceId voice = 0;
  bool named = false;
  bool media = false;
  bool opted_out = false;
  // The sums of the unit voiceprints of its enrolment, and of the records that shape it.
  HeardVoice enrolled;
  HeardVoice heard;

  // A unit vector. However much is heard, the enrolment keeps half the weight.
  std::vector<float> Center() const;
};

// The profiles of a space's voices: a copy, which outlives the view that it was made from.
class Profiles {
 public:
  Profiles(const SpaceIndex& index, std::string_view model_id);

  // Only voices with a voiceprint of the model have one.
  absl::Span<const Profile> all() const { return profiles_; }
  const Profile* Find(VoiceId voice) const;
  const std::string& model_id() const { return model_id_; }

  // Counts a record that is not in the index yet.
  void Hear(const stored::Voice& voice, const stored::Embedding& voiceprint);
  void Remove(VoiceId voice);

 private:
  std::string model_id_;
  std::vector<Profile> profiles_;
};

// Adds `values`, scaled to a length of `weight`, to `sum`.
void AddDirection(absl::Span<const float> values, float weight, std::vector<float>& sum);

// Adds a voiceprint, at unit length, to a sum.
void Count(const stored::Embedding& voiceprint, HeardVoice& total);

// 0 if either is empty or all zeros, or their sizes differ.
float CosineOf(absl::Span<const float> a, absl::Span<const float> b);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_PROFILES_H_
