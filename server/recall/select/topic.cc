#include "server/recall/select/topic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/words.h"
#include "server/recall/select/query_words.h"
#include "storage/index/embedding.h"
#include "storage/index/phonetic_key.h"

namespace earwitness {
namespace {

// One bit for each word of the topic.
using WordSet = uint32_t;
static_assert(kMaxQueryWords <= 32);

constexpr size_t kMaxJudged = 600;
constexpr size_t kAlwaysJudged = 30;
constexpr size_t kSeeds = 5;
constexpr size_t kMaxReheard = 100;

// A turn's closeness is its cosine, plus this much of its share of the topic's words. In
// tests/eval/histories, next to no turn on a topic is below `kLeastCloseness`, and half of those at
// `kEvenCloseness` are on it.
constexpr float kWordsInCloseness = 0.3F;
constexpr float kLeastCloseness = 0.1F;
constexpr float kLeastSeedCloseness = 0.25F;
constexpr float kEvenCloseness = 0.55F;
constexpr float kClosenessScale = 12;
// Two turns on unrelated matters seldom have a higher cosine.
constexpr float kUnrelatedCosine = 0.3F;

// Stems of the verbs and nouns that people use for the telling and changing of any matter.
bool IsLight(const QueryWord& word) {
  return IsOneOf(word.term,
                 "add ask chang check come discuss get give go keep log make mention move need new "
                 "news note put say set sort take talk tell thing time updat use want");
}

// Whether one of `heard`, or two in a row, sound like `word`. A short outline fits many words, so
// the first letters must agree too, and the shortest need other words of the topic in `support`.
bool HoldsSoundOf(const std::vector<Word>& heard, const std::string& word, bool support) {
  const std::string outline = PhoneticKey(word, Likeness::kLoose);
  if (outline.size() < (support ? 2 : 3)) return false;
  const std::string_view start = std::string_view(word).substr(0, outline.size() < 4 ? 2 : 0);
  for (size_t at = 0; at < heard.size(); ++at) {
    if (heard[at].text.starts_with(start) &&
        PhoneticKey(heard[at].text, Likeness::kLoose) == outline)
      return true;
    if (at + 1 == heard.size() || word.size() < 6 || outline.size() < 3) continue;
    const std::string pair = heard[at].text + heard[at + 1].text;
    if (std::abs(std::ssize(pair) - std::ssize(word)) <= 1 &&
        PhoneticKey(pair, Likeness::kLoose) == outline)
      return true;
  }
  return false;
}

// How much each word adds to the pooled embedding, as shares of the whole.
std::vector<float> Weigh(const std::vector<QueryWord>& words,
                         const TextEncoder::Encoding& encoding) {
  constexpr float kLeastWeight = 0.1F;
  constexpr float kLightWeight = 0.4F;
  std::vector<float> weights;
  for (const QueryWord& word : words) {
    float sum = 0;
    float tokens = 0;
    for (const TextEncoder::TokenVector& token : encoding.tokens) {
      if (token.begin < word.begin || token.end > word.end) continue;
      sum += std::inner_product(token.vector.begin(), token.vector.end(), encoding.pooled.begin(),
                                0.0F);
      ++tokens;
    }
    weights.push_back((IsLight(word) ? kLightWeight : 1) * std::max(sum, kLeastWeight) /
                      std::sqrt(std::max(tokens, 1.0F)));
  }
  const float total = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= total;
  return weights;
}

}  // namespace

// One topic, measured against every visible row.
class TopicMatcher::Topic {
 public:
  struct Candidate {
    Row row;
    float cosine;
    float closeness;
  };

  Topic(const Scope& scope, Exchanges& exchanges, std::string_view text,
        const std::string& model_id, const TextEncoder::Encoding& encoding)
      : scope_(scope),
        exchanges_(exchanges),
        vectors_(scope.index().Vectors(stored::KIND_WORDS, model_id)),
        held_(scope.index().row_limit()) {
    const std::vector<QueryWord> words = LookUpWords(scope, text);
    weights_ = Weigh(words, encoding);
    for (size_t i = 0; i < words.size(); ++i) {
      if (!IsLight(words[i])) all_ |= 1U << i;
      for (const ScoredRow& holder : words[i].rows) held_[holder.row] |= 1U << i;
    }
    const absl::Span<const Row> rows = scope.rows();
    const std::vector<float> cosines =
        vectors_ != nullptr ? vectors_->Cosines(Quantize(model_id, encoding.pooled), rows)
                            : std::vector<float>(rows.size());
    for (size_t i = rows.size(); i-- > 0;) {
      const float closeness = cosines[i] + kWordsInCloseness * Share(held_[rows[i]]);
      if (closeness >= kLeastCloseness) candidates_.push_back({rows[i], cosines[i], closeness});
    }
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::closeness);
    FindMisheard(words);
    ChooseSeeds();
  }

  // The closest first, and of two as close the newer. Not all are usable.
  const std::vector<Candidate>& candidates() const { return candidates_; }

  TopicMatch Judge(const Candidate& candidate) const {
    const WordSet own = held_[candidate.row];
    TopicMatch match{.row = candidate.row};
    RelevanceFeatures& features = match.features;
    features[kCosine] = candidate.cosine;
    features[kOwnWords] = Share(own);
    features[kUnseenWords] = Share(all_ & ~seen_);
    for (const auto [seed, trust] : seeds_) {
      if (vectors_ == nullptr || scope_.session(seed) == scope_.session(candidate.row)) continue;
      const float kinship = trust * (vectors_->Cosine(seed, candidate.row) - kUnrelatedCosine);
      features[kKinship] = std::max(features[kKinship], kinship);
    }
    if (!seeds_.empty()) {
      const auto [best, trust] = seeds_[0];
      features[kBestMatch] = trust;
      if (best != candidate.row && scope_.voice(candidate.row) != 0 &&
          scope_.voice(best) == scope_.voice(candidate.row)) {
        features[kSameSpeaker] = trust;
      }
    }
    const WordSet context = ContextWords(candidate.row);
    features[kContextWords] = Share(context & ~own);
    features[kAllWords] = all_ != 0 && (context & all_) == all_ ? 1 : 0;
    features[kOneWord] = std::has_single_bit(all_) ? features[kAllWords] : 0;
    match.strength = Strength(features);
    return match;
  }

 private:
  float Share(WordSet words) const {
    float share = 0;
    for (; words != 0; words &= words - 1) share += weights_[std::countr_zero(words)];
    return share;
  }

  // The words that the row and its exchange hold.
  WordSet ContextWords(Row row) const {
    // Finding the exchange is slow, so first see whether any neighbour has a word to add.
    WordSet near = 0;
    for (const auto way : {Direction::kEarlier, Direction::kLater}) {
      Row at = scope_.neighbour(row, way);
      for (int i = 0; i < 2 * Exchanges::kReach && at != kNoRow; at = scope_.neighbour(at, way)) {
        near |= held_[at];
        i += scope_.reader().Visible(at) ? 1 : 0;
      }
    }
    const WordSet words = held_[row];
    if ((near & ~words) == 0) return words;
    WordSet lent = 0;
    for (const Row other : exchanges_.Around(row)) {
      // To chime in is not to speak of the topic. The selector finds replies for itself.
      if (words != 0 || scope_.voice(other) == scope_.voice(row) ||
          scope_.role(other) != scope_.role(row))
        lent |= held_[other];
    }
    return words | lent;
  }

  // A recogniser may have written a word of the topic as another word, or as two. In a turn that is
  // close to the topic anyway, what sounds like the word is taken for it.
  void FindMisheard(const std::vector<QueryWord>& words) {
    const absl::Span<Candidate> closest = absl::MakeSpan(candidates_).subspan(0, kMaxReheard);
    for (Candidate& candidate : closest) {
      if (scope_.text_supplied(candidate.row)) continue;
      const std::vector<Word> heard = SplitWords(scope_.text(candidate.row));
      const WordSet held = held_[candidate.row];
      for (size_t i = 0; i < words.size(); ++i) {
        if ((held & (1U << i)) == 0 && HoldsSoundOf(heard, words[i].text, held != 0)) {
          held_[candidate.row] |= 1U << i;
        }
      }
      candidate.closeness = candidate.cosine + kWordsInCloseness * Share(held_[candidate.row]);
    }
    std::ranges::stable_sort(closest, std::greater(), &Candidate::closeness);
  }

  void ChooseSeeds() {
    for (const Candidate& candidate : candidates_) {
      if (seeds_.size() == kSeeds || candidate.closeness < kLeastSeedCloseness) break;
      if (!scope_.Usable(candidate.row) ||
          scope_.reader().Role(candidate.row) != stored::ROLE_PERSON) {
        continue;
      }
      seeds_.push_back(
          {candidate.row, Chance(kClosenessScale * (candidate.closeness - kEvenCloseness))});
      seen_ |= ContextWords(candidate.row);
    }
    if (seeds_.empty() && !candidates_.empty()) seen_ = held_[candidates_[0].row];
  }

  const Scope& scope_;
  Exchanges& exchanges_;
  const VectorIndex* const vectors_;
  std::vector<float> weights_;
  std::vector<WordSet> held_;  // By row.
  WordSet all_ = 0;            // Less the light ones.
  WordSet seen_ = 0;           // By the seeds.
  std::vector<Candidate> candidates_;
  // People's closest turns, each with the chance that it is on the topic.
  std::vector<ScoredRow> seeds_;
};

TopicMatcher::TopicMatcher(const Scope& scope, const Models& models, Exchanges& exchanges)
    : scope_(scope), models_(models), exchanges_(exchanges) {}

TopicMatcher::~TopicMatcher() = default;

absl::StatusOr<const TopicMatcher::Topic*> TopicMatcher::Prepare(std::string_view topic) {
  if (const auto known = topics_.find(topic); known != topics_.end()) return known->second.get();
  const TextEncoder& encoder = models_.text_encoder();
  ASSIGN_OR_RETURN(const TextEncoder::Encoding encoding, encoder.Encode(topic));
  auto prepared = std::make_unique<Topic>(scope_, exchanges_, topic, encoder.model_id(), encoding);
  return topics_.emplace(topic, std::move(prepared)).first->second.get();
}

absl::StatusOr<TopicMatches> TopicMatcher::Match(std::string_view topic,
                                                 absl::FunctionRef<bool(Row)> wanted) {
  // After this many misses in a row, rows that are still less close will not match.
  constexpr size_t kHopeless = 150;
  ASSIGN_OR_RETURN(const Topic* prepared, Prepare(topic));
  TopicMatches judged;
  size_t misses = 0;
  for (const Topic::Candidate& candidate : prepared->candidates()) {
    if (!scope_.Usable(candidate.row)) continue;
    if (judged.matches.size() >= kAlwaysJudged && !wanted(candidate.row)) continue;
    judged.incomplete = judged.matches.size() == kMaxJudged;
    if (judged.incomplete || misses == kHopeless) break;
    const TopicMatch& match = judged.matches.emplace_back(prepared->Judge(candidate));
    misses = Chance(match.strength) < kRelevant ? misses + 1 : 0;
  }
  std::ranges::stable_sort(judged.matches, std::greater(), &TopicMatch::strength);
  return judged;
}

absl::StatusOr<std::vector<Row>> TopicMatcher::All(std::string_view topic) {
  ASSIGN_OR_RETURN(const Topic* prepared, Prepare(topic));
  std::vector<Row> rows;
  for (const Topic::Candidate& candidate : prepared->candidates()) {
    if (!scope_.Usable(candidate.row)) continue;
    const TopicMatch match = prepared->Judge(candidate);
    if (Chance(match.strength) < kBorderline && match.features[kAllWords] == 0) continue;
    for (const Row row : exchanges_.Around(match.row)) rows.push_back(row);
  }
  return rows;
}

}  // namespace earwitness
