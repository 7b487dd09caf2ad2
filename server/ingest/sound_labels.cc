#include "server/ingest/sound_labels.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/sounds/sound_table.h"
#include "storage/embedding.h"

namespace earwitness {
namespace {

constexpr size_t kMostLabels = 3;

float Weight(const SoundKind& kind) {
  return kind.use == SoundKind::kCommon ? 1.5F : (kind.use == SoundKind::kRare ? 0.6F : 0.3F);
}

}  // namespace

SoundLabeler::SoundLabeler(const SoundTagger& tagger, float threshold)
    : tagger_(tagger), threshold_(threshold) {
  for (const SoundKind& kind : SoundKinds()) {
    std::vector<size_t>& classes = classes_.emplace_back();
    const std::string names = absl::StrCat(kind.label, "|", kind.classes);
    for (const std::string_view name : absl::StrSplit(names, '|')) {
      const auto found = std::ranges::find(tagger.labels(), name);
      if (found != tagger.labels().end()) classes.push_back(found - tagger.labels().begin());
    }
  }
}

std::vector<float> SoundLabeler::ScoreKinds(absl::Span<const SoundTagger::Frame> frames) const {
  std::vector<float> scores(classes_.size());
  for (size_t k = 0; k < scores.size(); ++k) {
    for (const SoundTagger::Frame& frame : frames) {
      for (const size_t c : classes_[k]) scores[k] = std::max(scores[k], frame.scores[c]);
    }
    scores[k] = std::min(scores[k] * Weight(SoundKinds()[k]), 1.0F);
  }
  return scores;
}

HeardSounds SoundLabeler::Label(absl::Span<const SoundTagger::Frame> frames,
                                const TaughtSounds& taught) const {
  HeardSounds heard;
  if (frames.empty()) return heard;
  heard.embedding = Quantize(tagger_.model_id(), MeanEmbedding(frames));
  const auto add = [&](std::string_view label, float score) {
    if (score <= threshold_) return;
    heard.labels.emplace_back().set_label(label);
    heard.labels.back().set_score(score);
  };
  for (const stored::TaughtSound& sound : taught.sounds()) {
    add(sound.name(), TaughtScore(tagger_, sound, frames));
  }
  const std::vector<float> scores = ScoreKinds(frames);
  for (size_t k = 0; k < scores.size(); ++k) add(SoundKinds()[k].label, scores[k]);
  std::ranges::stable_sort(heard.labels, std::greater(), &stored::Sound::score);
  if (heard.labels.size() > kMostLabels) heard.labels.resize(kMostLabels);
  return heard;
}

bool SoundLabeler::Hints(const SoundTagger::Frame& frame, const TaughtSounds& taught) const {
  return !Label({&frame, 1}, taught).labels.empty();
}

}  // namespace earwitness
