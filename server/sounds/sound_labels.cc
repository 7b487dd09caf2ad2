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
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

constexpr size_t kMostLabels = 3;
// Evidence is the tagger's score, weighted. This much is as likely right as wrong, and clean read
// speech reaches it in under 3% of utterances.
constexpr float kEvenEvidence = 0.19F;
// One sound gives the tagger several guesses, so a further label must be nearly as strong as the
// first, or strong in itself.
constexpr float kRivalShare = 0.85F;
constexpr float kSureEvidence = 1;
// One frame with this share of the odds that a label needs keeps an event going.
constexpr float kHintOdds = 0.5F;

// The likeness at which a taught sound is as likely right as wrong, which 1% of other sounds reach,
// and the likeness that multiplies its odds by e.
struct TaughtScale {
  float even;
  float step;
};
constexpr TaughtScale kLearnedScale = {0.755F, 0.025F};
constexpr TaughtScale kSpectralScale = {0.47F, 0.05F};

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
    {"Vacuum cleaner", "Jet engine|Aircraft engine|Blender|Hair dryer"},
    {"Fire", "Patter"},
    {"Church bell", "Bell|Tubular bells"},
    {"Alarm clock", "Beep, bleep"},
});

float Chance(float odds) { return 1 - 1 / (1 + odds); }

}  // namespace

struct SoundLabeler::Candidate {
  std::string_view label;
  // In units of kEvenEvidence. Its square is the odds that the label is right.
  float strength = 0;
  bool taught = false;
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
    if (evidence > 0) candidates.push_back({SoundKinds()[k].label, evidence / kEvenEvidence});
  }
  return candidates;
}

std::vector<SoundLabeler::Candidate> SoundLabeler::Candidates(absl::Span<const SoundView> views,
                                                              const stored::Embedding& embedding,
                                                              const TaughtSounds& taught) const {
  std::vector<Candidate> candidates = KnownCandidates(views);
  const TaughtScale scale = tagger_.labels().empty() ? kSpectralScale : kLearnedScale;
  for (const stored::TaughtSound& sound : taught.sounds()) {
    const float likeness = Likeness(sound, embedding);
    if (likeness <= 0) continue;
    candidates.push_back({sound.name(), std::exp((likeness - scale.even) / scale.step / 2), true});
  }
  // What the tagger calls a "Doorbell" is the household's own doorbell, if that matches too.
  for (Candidate& own : candidates) {
    if (!own.taught || own.strength < 1) continue;
    for (Candidate& known : candidates) {
      if (known.taught || known.strength < 1 || !SoundMatches(own.label, known.label)) continue;
      own.strength = std::max(own.strength, std::exchange(known.strength, 0));
    }
  }
  std::ranges::sort(candidates, std::greater(), &Candidate::strength);
  return candidates;
}

HeardSounds SoundLabeler::Label(absl::Span<const SoundView> views,
                                const TaughtSounds& taught) const {
  HeardSounds heard;
  std::vector<float> direction;
  for (const SoundView& view : views) {
    if (!view.holds_speech && !view.frames.empty())
      AddDirection(PoolEmbedding(view.frames), direction);
  }
  if (direction.empty()) return heard;
  heard.embedding = Quantize(tagger_.model_id(), direction);

  const std::vector<Candidate> candidates = Candidates(views, heard.embedding, taught);
  for (const Candidate& candidate : candidates) {
    const float rival =
        std::min(kRivalShare * candidates[0].strength, kSureEvidence / kEvenEvidence);
    // A weak rival's score falls under a half, however much evidence it has.
    const float strength = candidate.strength < rival
                               ? std::min(candidate.strength, candidate.strength / rival)
                               : candidate.strength;
    const float score = Chance(strength * strength);
    if (score <= threshold_ || heard.labels.size() == kMostLabels) break;
    const bool said = std::ranges::any_of(heard.labels, [&](const stored::Sound& label) {
      return IsVagueSound(candidate.label) && SoundMatches(label.label(), candidate.label);
    });
    if (said) continue;
    heard.labels.emplace_back().set_label(candidate.label);
    heard.labels.back().set_score(score);
  }
  return heard;
}

bool SoundLabeler::Hints(const SoundFrame& frame, const TaughtSounds& taught) const {
  const SoundView view = {{&frame, 1}};
  const stored::Embedding embedding =
      taught.sounds().empty() ? stored::Embedding()
                              : Quantize(tagger_.model_id(), PoolEmbedding(view.frames));
  const std::vector<Candidate> candidates = Candidates({view}, embedding, taught);
  return !candidates.empty() &&
         Chance(candidates[0].strength * candidates[0].strength / kHintOdds) > threshold_;
}

}  // namespace earwitness
