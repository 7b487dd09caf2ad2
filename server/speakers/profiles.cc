#include "server/speakers/profiles.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// How many records weigh half as much as an enrolment.
constexpr float kRecordsForHalfWeight = 3;

float Length(absl::Span<const float> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0F));
}

Profile EmptyProfile(const stored::Voice& voice) {
  return {.voice = voice.id(),
          .named = !voice.name().empty(),
          .media = voice.media(),
          .opted_out = voice.opted_out()};
}

}  // namespace

std::vector<float> Profile::Center() const {
  std::vector<float> blend;
  AddDirection(enrolled.sum, 1, blend);
  AddDirection(heard.sum, heard.count / (heard.count + kRecordsForHalfWeight), blend);
  std::vector<float> center;
  AddDirection(blend, 1, center);
  return center;
}

Profiles::Profiles(const SpaceIndex& index, std::string_view model_id) : model_id_(model_id) {
  for (const auto& [id, voice] : index.voices()) {
    Profile profile = EmptyProfile(voice);
    for (const stored::Embedding& voiceprint : voice.voiceprints()) {
      if (voiceprint.model_id() == model_id) Count(voiceprint, profile.enrolled);
    }
    if (const HeardVoice* heard = index.Heard(id, model_id)) profile.heard = *heard;
    if (profile.enrolled.count + profile.heard.count > 0) profiles_.push_back(std::move(profile));
  }
}

const Profile* Profiles::Find(VoiceId voice) const {
  const auto it = std::ranges::find(profiles_, voice, &Profile::voice);
  return it == profiles_.end() ? nullptr : &*it;
}

void Profiles::Hear(const stored::Voice& voice, const stored::Embedding& voiceprint) {
  if (voiceprint.model_id() != model_id_) return;
  auto it = std::ranges::find(profiles_, voice.id(), &Profile::voice);
  if (it == profiles_.end()) it = profiles_.insert(it, EmptyProfile(voice));
  Count(voiceprint, it->heard);
}

void Profiles::Remove(VoiceId voice) {
  std::erase_if(profiles_, [&](const Profile& profile) { return profile.voice == voice; });
}

void AddDirection(absl::Span<const float> values, float weight, std::vector<float>& sum) {
  const float length = Length(values);
  if (length == 0) return;
  if (sum.empty()) sum.resize(values.size());
  if (sum.size() != values.size()) return;
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += values[i] * weight / length;
}

void Count(const stored::Embedding& voiceprint, HeardVoice& total) {
  AddDirection(Dequantize(voiceprint), 1, total.sum);
  ++total.count;
}

float CosineOf(absl::Span<const float> a, absl::Span<const float> b) {
  const float lengths = Length(a) * Length(b);
  if (a.size() != b.size() || lengths == 0) return 0;
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F) / lengths;
}

}  // namespace earwitness
