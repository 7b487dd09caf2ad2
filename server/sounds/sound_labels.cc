#include "server/sounds/sound_labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "server/sounds/sound_names.h"
#include "server/sounds/sound_table.h"

namespace earwitness {
namespace {

constexpr size_t kMostLabels = 3;
constexpr size_t kMostFaint = 2;
constexpr float kHighestScore = 0.99F;
constexpr float kLeastFaintScore = 0.12F;
// Evidence is the tagger's score, weighted. This much is as likely right as wrong, and its square
// in these units is the odds. Both it and the next were set on ESC-50's clips behind speech.
constexpr float kEvenEvidence = 0.24F;
// One sound gives the tagger several guesses, so each counts against the others by this share.
constexpr float kRivalShare = 0.5F;
// A taught sound may also be a known one, as the family's dog is a dog. So its odds are bounded.
constexpr float kHighestTaughtOdds = 40;
// Weaker candidates than so many are not scored.
constexpr size_t kMostScored = 8;
// One frame with this share of the odds that a label needs keeps an event going.
constexpr float kHintOdds = 0.5F;
// What a print loses in its cosine behind speech, and when it is of a single frame.
constexpr float kBehindSpeechAllowance = 0.025F;
constexpr float kOneFrameAllowance = 0.1F;

// The tagger learned from web videos, where music and vehicles are far commoner than in a home.
float Prior(const SoundKind& kind) {
  if (kind.label == "Music") return 0.12F;
  if (kind.use == SoundKind::kCommon) return 1;
  return kind.use == SoundKind::kRare ? 0.3F : 0.15F;
}

// Classes that, in a home, are often a likelier thing that sounds the same.
struct Lookalike {
  std::string_view kind;
  std::string_view classes;
};
constexpr float kLookalikeWeight = 0.5F;
constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"Knock", "Door|Tap|Wood|Wood block|Chop|Bouncing"},
    {"Vacuum cleaner", "Aircraft|Jet engine|Aircraft engine|Blender|Hair dryer"},
    {"Fire", "Patter|Rodents, rats, mice"},
    {"Cat", "Domestic animals, pets"},
    {"Church bell", "Bell|Tubular bells"},
    {"Alarm clock", "Beep, bleep"},
});

// Whether one is a wider name for the other.
bool AreKin(const SoundKind* a, const SoundKind* b) { return IsWithin(a, b) || IsWithin(b, a); }

}  // namespace

struct SoundLabeler::Candidate {
  std::string_view label;
  // Null for a taught sound.
  const SoundKind* kind = nullptr;
  // That it is right, were there no other candidate.
  float odds = 0;
};

SoundLabeler::SoundLabeler(const SoundTagger& tagger, float threshold)
    : tagger_(tagger), threshold_(threshold) {
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < tagger.labels().size(); ++i) positions[tagger.labels()[i]] = i;
  for (const SoundKind& kind : SoundKinds()) {
    std::vector<Clue>& clues = clues_.emplace_back();
    const auto add = [&](std::string_view classes, float weight) {
      for (const std::string_view name : absl::StrSplit(classes, '|')) {
        const auto found = positions.find(name);
        if (found != positions.end()) clues.push_back({found->second, weight * Prior(kind)});
      }
    };
    if (kind.use == SoundKind::kNeverHeard) continue;
    add(kind.label, 1);
    add(kind.classes, 1);
    for (const Lookalike& lookalike : kLookalikes) {
      if (lookalike.kind == kind.label) add(lookalike.classes, kLookalikeWeight);
    }
  }
}

std::vector<SoundLabeler::Candidate> SoundLabeler::KnownCandidates(
    absl::Span<const SoundView> views) const {
  std::vector<Candidate> candidates;
  for (size_t k = 0; k < clues_.size(); ++k) {
    float evidence = 0;
    for (const SoundView& view : views) {
      // The root mean square lets a short sound count, and a lasting one count for more.
      float squares = 0;
      for (const SoundFrame& frame : view.frames) {
        float best = 0;
        for (const Clue clue : clues_[k])
          best = std::max(best, clue.weight * frame.scores[clue.position]);
        squares += best * best / static_cast<float>(view.frames.size());
      }
      evidence += view.weight * std::sqrt(squares);
    }
    const float strength = evidence / kEvenEvidence;
    const SoundKind& kind = SoundKinds()[k];
    if (strength > 0) candidates.push_back({kind.label, &kind, strength * strength});
  }
  return candidates;
}

std::vector<SoundLabeler::Candidate> SoundLabeler::Candidates(absl::Span<const SoundView> views,
                                                              const SoundSample& sample,
                                                              const TaughtSounds& taught,
                                                              float allowance) const {
  std::vector<Candidate> candidates = KnownCandidates(views);
  for (const stored::TaughtSound& sound : taught.sounds()) {
    const float odds = TaughtOdds(tagger_, sound, sample, allowance);
    if (odds > 0) candidates.push_back({.label = sound.name(), .odds = odds});
  }
  // What the tagger calls a "Doorbell" is the household's own doorbell, if that matches too.
  for (Candidate& own : candidates) {
    if (own.kind != nullptr || own.odds < 1) continue;
    for (Candidate& known : candidates) {
      if (known.kind == nullptr || known.odds < kLeastFaintScore ||
          !SoundMatches(own.label, known.label))
        continue;
      own.odds = std::max(own.odds, std::exchange(known.odds, 0));
    }
  }
  std::ranges::sort(candidates, std::greater(), &Candidate::odds);
  return candidates;
}

std::vector<stored::Sound> SoundLabeler::Scored(absl::Span<const Candidate> candidates,
                                                float trust) {
  // A taught sound has only taught rivals, since the tagger may well have a name for it.
  const auto against = [](const Candidate& one, const Candidate& rival) {
    if (one.kind == nullptr) return rival.kind == nullptr ? rival.odds : 0;
    if (rival.kind == nullptr) return kRivalShare * std::min(rival.odds, kHighestTaughtOdds);
    return AreKin(one.kind, rival.kind) ? 0 : kRivalShare * rival.odds;
  };
  std::vector<stored::Sound> scored;
  for (const Candidate& one : candidates) {
    if (one.odds == 0) continue;
    float all = 1 / (trust * trust) + one.odds;
    for (const Candidate& rival : candidates) all += &rival == &one ? 0 : against(one, rival);
    scored.emplace_back().set_label(one.label);
    scored.back().set_score(std::min(one.odds / all, kHighestScore));
  }
  std::ranges::stable_sort(scored, std::greater(), &stored::Sound::score);
  return scored;
}

HeardSounds SoundLabeler::Label(absl::Span<const SoundView> views, const TaughtSounds& taught,
                                float trust) const {
  HeardSounds heard;
  const SoundSample sample = PoolFrames(tagger_, views);
  if (sample.embedding.data().empty()) return heard;
  heard.embedding = sample.embedding;

  const bool behind_speech = std::ranges::any_of(views, &SoundView::holds_speech);
  const std::vector<Candidate> candidates =
      Candidates(views, sample, taught, behind_speech ? kBehindSpeechAllowance : 0);
  for (const stored::Sound& sound :
       Scored(absl::MakeSpan(candidates).subspan(0, kMostScored), trust)) {
    const auto says_it = [&](const stored::Sound& label) {
      return SoundMatches(label.label(), sound.label());
    };
    if (sound.score() > threshold_ && heard.labels.size() < kMostLabels) {
      if (!IsVagueSound(sound.label()) || std::ranges::none_of(heard.labels, says_it)) {
        heard.labels.push_back(sound);
      }
    } else if (sound.score() >= kLeastFaintScore && heard.faint.size() < kMostFaint &&
               std::ranges::none_of(heard.labels, says_it)) {
      heard.faint.push_back(sound);
    }
  }
  return heard;
}

bool SoundLabeler::Hints(const SoundView& frame, const TaughtSounds& taught) const {
  const SoundSample sample = taught.sounds().empty() ? SoundSample() : PoolFrames(tagger_, {frame});
  const std::vector<Candidate> candidates = Candidates({frame}, sample, taught, kOneFrameAllowance);
  return !candidates.empty() && candidates[0].odds / (kHintOdds + candidates[0].odds) > threshold_;
}

}  // namespace earwitness
