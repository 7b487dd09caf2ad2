#include "server/recall/select/topic.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "proto/support/status_macros.h"
#include "server/recall/search/query.h"

namespace earwitness {
namespace {

constexpr size_t kMaxJudged = 600;
constexpr size_t kAlwaysJudged = 30;
constexpr size_t kSeeds = 5;
constexpr size_t kMaxReheard = 100;

// In tests/eval/histories, next to no turn on a topic is less close than the first, and half of
// those at the second are on it.
constexpr float kLeastCloseness = 0.1F;
constexpr float kEvenCloseness = 0.55F;
constexpr float kClosenessScale = 12;
// Two turns on unrelated matters seldom have a higher cosine.
constexpr float kUnrelatedCosine = 0.3F;
// The most log odds for a turn that neither names nor is said by a person whom the topic names.
constexpr float kSomeoneElses = -1;

}  // namespace

// One topic, measured against every visible row.
class TopicMatcher::Topic {
 public:
  using Candidate = Query::Candidate;
  using WordSet = Query::WordSet;

  // `rows` are oldest first.
  Topic(const Scope& scope, Exchanges& exchanges, Query query, std::vector<Candidate> rows)
      : scope_(scope),
        exchanges_(exchanges),
        query_(std::move(query)),
        vectors_(query_.vectors()),
        all_(query_.telling()),
        candidates_(std::move(rows)) {
    std::erase_if(candidates_, [](const auto& one) { return one.closeness < kLeastCloseness; });
    std::ranges::reverse(candidates_);
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::closeness);
    const absl::Span<Candidate> closest = absl::MakeSpan(candidates_).subspan(0, kMaxReheard);
    for (Candidate& candidate : closest) query_.Rehear(candidate);
    std::ranges::stable_sort(closest, std::greater(), &Candidate::closeness);
    ChooseSeeds();
  }

  // The closest first, and of two as close the newer. Not all are usable.
  const std::vector<Candidate>& candidates() const { return candidates_; }

  TopicMatch Judge(const Candidate& candidate) const {
    const WordSet own = query_.Held(candidate.row);
    TopicMatch match{.row = candidate.row};
    RelevanceFeatures& features = match.features;
    // In a large space, the candidate's own may be an estimate.
    features[kCosine] = query_.Measure(candidate.row).cosine;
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
    const WordSet context = ContextWords(candidate.row) | NamesOfSpeaker(candidate.row);
    features[kContextWords] = Share(context & ~own);
    features[kAllWords] = all_ != 0 && (context & all_) == all_ ? 1 : 0;
    features[kOneWord] = std::has_single_bit(all_) || std::has_single_bit(all_ & ~query_.names())
                             ? features[kAllWords]
                             : 0;
    match.strength = Strength(features);
    const bool anyones = scope_.role(candidate.row) == stored::ROLE_PERSON &&
                         scope_.NameOf(scope_.voice(candidate.row)).empty();
    if (query_.names() != 0 && (context & query_.names()) == 0 && !anyones) {
      match.strength = std::min(match.strength, kSomeoneElses);
    }
    match.names_topic = all_ != 0 && ((own | NamesOfSpeaker(candidate.row)) & all_) == all_;
    return match;
  }

 private:
  float Share(WordSet words) const { return query_.Share(words); }

  // A name in a topic, as in `Ann's dentist`, also stands for whoever is speaking.
  WordSet NamesOfSpeaker(Row row) const {
    const bool only_names = (all_ & ~query_.names()) == 0;
    return !only_names && absl::c_linear_search(query_.people(), scope_.voice(row)) ? query_.names()
                                                                                    : 0;
  }

  // The words that the row and its exchange hold.
  WordSet ContextWords(Row row) const {
    // Finding the exchange is slow, so first see whether any neighbour has a word to add.
    WordSet near = 0;
    for (const auto way : {Direction::kEarlier, Direction::kLater}) {
      Row at = scope_.neighbour(row, way);
      for (int i = 0; i < 2 * Exchanges::kReach && at != kNoRow; at = scope_.neighbour(at, way)) {
        near |= query_.Held(at);
        i += scope_.reader().Visible(at) ? 1 : 0;
      }
    }
    const WordSet words = query_.Held(row);
    if ((near & ~words) == 0) return words;
    WordSet lent = 0;
    for (const Row other : exchanges_.Around(row)) {
      // To chime in is not to speak of the topic. The selector finds replies for itself.
      if (words != 0 || scope_.voice(other) == scope_.voice(row) ||
          scope_.role(other) != scope_.role(row))
        lent |= query_.Held(other);
    }
    return words | lent;
  }

  void ChooseSeeds() {
    for (const Candidate& candidate : candidates_) {
      if (seeds_.size() == kSeeds || candidate.closeness < Query::kRelated) break;
      if (!scope_.Usable(candidate.row) ||
          scope_.reader().Role(candidate.row) != stored::ROLE_PERSON) {
        continue;
      }
      seeds_.push_back(
          {candidate.row, Chance(kClosenessScale * (candidate.closeness - kEvenCloseness))});
      seen_ |= ContextWords(candidate.row) | NamesOfSpeaker(candidate.row);
    }
    if (seeds_.empty() && !candidates_.empty()) seen_ = query_.Held(candidates_[0].row);
  }

  const Scope& scope_;
  Exchanges& exchanges_;
  Query query_;
  const VectorIndex* const vectors_;
  const WordSet all_;
  WordSet seen_ = 0;  // By the seeds.
  std::vector<Candidate> candidates_;
  // People's closest turns, each with the chance that it is on the topic.
  std::vector<ScoredRow> seeds_;
};

TopicMatcher::TopicMatcher(const Scope& scope, const Models& models, Exchanges& exchanges)
    : scope_(scope), models_(models), exchanges_(exchanges) {}

TopicMatcher::~TopicMatcher() = default;

absl::StatusOr<const TopicMatcher::Topic*> TopicMatcher::Prepare(std::string_view topic) {
  if (const auto known = topics_.find(topic); known != topics_.end()) return known->second.get();
  ASSIGN_OR_RETURN(Query query, Query::Create(scope_, models_, topic));
  // A count must see every match, so no row is left to the binary codes.
  ASSIGN_OR_RETURN(std::vector<Query::Candidate> rows, query.Candidates(Query::kEveryRow, nullptr));
  auto prepared = std::make_unique<Topic>(scope_, exchanges_, std::move(query), std::move(rows));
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
    if (Chance(match.strength) >= kRelevant || match.names_topic) rows.push_back(match.row);
  }
  return rows;
}

}  // namespace earwitness
