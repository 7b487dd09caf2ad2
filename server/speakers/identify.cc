#include "server/speakers/identify.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// Cosines are put on one scale for every model: 0 is its `match` threshold, and 1 its `sure` one.
// The figures below were set with CAM++, where a step of 1 is 0.18, on 12 LibriSpeech readers, 135
// strangers and two synthetic households.

// A person is held to a higher bar as their records show how closely they match: this far under
// their mean, reached half way after so many records. It stops like-sounding visitors.
constexpr float kRoomBelowMean = 1.55F;
constexpr float kRecordsForHalfBar = 8;
constexpr float kHighestBar = 0.9F;
// Two people on one microphone reach 1, and nobody vouches for an unnamed voice.
constexpr float kUnnamedBar = 1;
// Above every other person measured, on the same microphone too.
constexpr float kSureScore = 1.25F;
// Whispers and shouts score about 1.5 under ordinary speech, and no higher with other people.
constexpr float kStrainedBar = -0.1F;
// A person's own score falls with less speech than this, by so much for each second. Other
// people's scores fall about half as fast.
constexpr float kFullSeconds = 3;
constexpr float kFallForASecond = 0.3F;
constexpr float kLowestBar = -0.2F;

// The lead over the next named person that it takes to be credited, and to be taken as typical.
constexpr float kLeastLead = 0.25F;
constexpr float kClearLead = 0.6F;
// A newcomer is this far under every bar. In between, the speaker is unknown.
constexpr float kNewcomerGap = 0.3F;

struct Candidate {
  const Profile* profile;
  float score;
  float bar;
};

class Scale {
 public:
  explicit Scale(const VoiceEncoder::Thresholds& thresholds) : thresholds_(thresholds) {}
  float operator()(float cosine) const {
    return (cosine - thresholds_.match) / (thresholds_.sure - thresholds_.match);
  }

 private:
  VoiceEncoder::Thresholds thresholds_;
};

float Shortfall(absl::Duration speech) {
  return kFallForASecond * std::max<float>(0, kFullSeconds - absl::ToDoubleSeconds(speech));
}

// The score that an utterance needs to be this voice's.
float Bar(const Profile& profile, absl::Span<const float> center, const VoiceClues& clues,
          const Scale& scale) {
  const float shortfall = Shortfall(clues.speech);
  const float lowest = std::max(kLowestBar, -shortfall / 2);
  // Doubt goes in favour of someone who has opted out.
  if (profile.opted_out) return lowest;
  if (!profile.named) return clues.strained ? 0 : kUnnamedBar - shortfall;
  if (clues.strained) return std::min(kStrainedBar, lowest);
  const HeardVoice& heard = profile.heard;
  if (heard.count == 0 || heard.sum.size() != center.size()) return lowest;
  const float mean =
      std::inner_product(center.begin(), center.end(), heard.sum.begin(), 0.0F) / heard.count;
  const float raised =
      (scale(mean) - kRoomBelowMean - shortfall) * heard.count / (heard.count + kRecordsForHalfBar);
  return std::clamp(lowest + raised, lowest, kHighestBar);
}

}  // namespace

Verdict Judge(const Profiles& profiles, const stored::Embedding& voiceprint,
              const VoiceClues& clues, const VoiceEncoder::Thresholds& thresholds) {
  if (voiceprint.model_id() != profiles.model_id() || voiceprint.data().empty()) return {};
  const Scale scale(thresholds);
  const std::vector<float> values = Dequantize(voiceprint);
  std::vector<Candidate> candidates;
  for (const Profile& profile : profiles.all()) {
    const std::vector<float> center = profile.Center();
    candidates.push_back(
        {&profile, scale(CosineOf(values, center)), Bar(profile, center, clues, scale)});
  }
  const bool fit = clues.speech >= kShapingSpeech && !clues.strained;
  const auto is_far = [](const Candidate& other) { return other.score < other.bar - kNewcomerGap; };
  const Verdict unknown = {.newcomer = fit && std::ranges::all_of(candidates, is_far)};
  if (candidates.empty()) return unknown;

  std::ranges::sort(candidates, std::greater(), &Candidate::score);
  const Candidate& best = candidates.front();
  const Profile& profile = *best.profile;
  const auto rival = std::find_if(candidates.begin() + 1, candidates.end(),
                                  [](const Candidate& other) { return other.profile->named; });
  const float lead = rival == candidates.end() ? kClearLead : best.score - rival->score;
  const bool expected = profile.opted_out || std::ranges::count(clues.company, profile.voice) > 0;
  if (best.score < best.bar || (profile.named && lead < kLeastLead)) {
    const bool leans = (!fit || best.score >= best.bar) && expected;
    if (!leans || best.score < scale(thresholds.different)) return unknown;
    return {.match = {profile.voice, kGuessedSpeaker}};
  }

  const bool clear = lead >= kClearLead;
  const bool sure = best.score >= kSureScore && clear;
  // A doubtful match that shaped a profile would draw in more like it. Being near the enrolment
  // itself, and not just near what it has become, rules out drift. A voice with no enrolment may
  // rest on one short record, which few others match as closely.
  const bool typical = profile.enrolled.count > 0
                           ? sure && scale(CosineOf(values, profile.enrolled.sum)) >= kUnnamedBar
                           : best.score >= kUnnamedBar && (clear || !profile.named);
  return {.match = {profile.voice, std::clamp(0.65F + 0.2F * best.score, 0.55F, 0.99F)},
          .sure = sure,
          .typical = fit && typical};
}

VoiceMatch IdentifyVoice(const SpaceIndex& index, const stored::Embedding& voiceprint,
                         absl::Duration speech, const VoiceEncoder::Thresholds& thresholds) {
  const Profiles profiles(index, voiceprint.model_id());
  return Judge(profiles, voiceprint, {.speech = speech}, thresholds).match;
}

}  // namespace earwitness
