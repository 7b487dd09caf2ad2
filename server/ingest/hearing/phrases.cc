#include "server/ingest/hearing/phrases.h"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "server/ingest/hearing/speech_finder.h"

namespace earwitness {
namespace {

constexpr float kPhraseChance = 0.5F;
// In frames of silence, where a doubtful frame counts for part of one.
constexpr float kShallowestDip = 3;
constexpr int64_t kLeastPhraseSpeech = Millis(600);
constexpr int64_t kLongestPhrase = Millis(3500);

struct Dip {
  float depth;
  int64_t middle;
};

// The deepest first.
std::vector<Dip> FindDips(const SpeechBuffer& buffer, Range speech) {
  const std::vector<float> chances = buffer.Chances(speech);
  std::vector<Dip> dips;
  for (int64_t i = 0; i < std::ssize(chances); ++i) {
    const int64_t first = i;
    float depth = 0;
    for (; i < std::ssize(chances) && chances[i] < kPhraseChance; ++i) depth += 1 - chances[i];
    if (depth >= kShallowestDip) dips.push_back({depth, speech.begin + (first + i) / 2 * kFrame});
  }
  std::ranges::stable_sort(dips, std::greater(), &Dip::depth);
  return dips;
}

void AppendPhrases(const SpeechBuffer& buffer, Range unbroken, std::vector<Range>& phrases) {
  while (unbroken.size() > kLongestPhrase) {
    // At the weakest frame that leaves both sides a third of the longest phrase.
    const int64_t margin = kLongestPhrase / 3 / kFrame * kFrame;
    const Range room = {unbroken.begin + margin,
                        std::min(unbroken.begin + kLongestPhrase, unbroken.end - margin)};
    const std::vector<float> chances = buffer.Chances(room);
    const int64_t cut = room.begin + (std::ranges::min_element(chances) - chances.begin()) * kFrame;
    phrases.push_back({unbroken.begin, cut});
    unbroken.begin = cut;
  }
  if (unbroken.size() > 0) phrases.push_back(unbroken);
}

}  // namespace

std::vector<Range> FindPhrases(const SpeechBuffer& buffer, Range speech) {
  std::vector<int64_t> edges = {speech.begin, speech.end};
  for (const Dip& dip : FindDips(buffer, speech)) {
    const auto after = std::ranges::upper_bound(edges, dip.middle);
    if (after != edges.end() &&
        SpeechIn(buffer, {after[-1], dip.middle}, kPhraseChance) >= kLeastPhraseSpeech &&
        SpeechIn(buffer, {dip.middle, *after}, kPhraseChance) >= kLeastPhraseSpeech) {
      edges.insert(after, dip.middle);
    }
  }
  std::vector<Range> phrases;
  for (size_t i = 1; i < edges.size(); ++i) {
    AppendPhrases(buffer, TrimToSpeech(buffer, {edges[i - 1], edges[i]}), phrases);
  }
  return phrases;
}

}  // namespace earwitness
