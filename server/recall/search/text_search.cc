#include "server/recall/search/text_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/pronouns.h"
#include "server/recall/search/query.h"
#include "server/recall/search/reranking.h"

namespace earwitness {
namespace {

// How many rows the binary codes offer, and how many of the best by words and by embedding go on to
// be scored with their neighbours. tests/bench/recall_bench measures what that misses.
constexpr size_t kCodeCandidates = 2000;
constexpr size_t kSeeds = 200;
constexpr size_t kReranked = 20;
// Where cosines are at first estimated: how many times as many rows as are wanted, as seeds and as
// hits, are read from disk to be scored exactly.
constexpr size_t kReadForSeed = 2;
constexpr size_t kReadForHit = 3;
// A word in more rows than this says little about a session, and would take long to tally.
constexpr size_t kCommonWord = 2000;

// These are round values, and were checked with tests/eval/locomo.py.
//
// A turn's own score is its BM25 as a share of the best, plus this much of its cosine.
constexpr float kCosineWeight = 1.5F;
// What it takes of the scores of the two turns before and after it, and of its session's.
constexpr std::array<float, 2> kFromBefore = {0.25F, 0.2F};
constexpr std::array<float, 2> kFromAfter = {0.2F, 0.1F};
constexpr float kFromQuestion = 0.25F;  // More, if it answers the turn before.
constexpr float kSessionWeight = 0.6F;
constexpr float kSpeakerBonus = 1;
constexpr float kDateBonus = 1.5F;
// What is searched for is mostly told, in the first person, and not asked.
constexpr float kTellingBonus = 0.2F;
// People tell of a day for a while after it.
constexpr int kToldWithinDays = 7;
constexpr float kRerankWeight = 0.1F;
// More than all the rest together, so that a turn's own words find it first.
constexpr float kVerbatimBonus = 12;

// These are looked for in a thousand turns for each search, too many to split into words.
constexpr auto kFirstPerson =
    std::to_array<std::string_view>({"I ", "I'", " my ", "My ", " we ", "We ", " our "});

class TextSearch {
 public:
  TextSearch(const Scope& scope, const Models& models, std::string_view text, const Query& query,
             const RowMask* allowed)
      : scope_(scope),
        models_(models),
        text_(text),
        query_(query),
        allowed_(allowed),
        people_(query.people()),
        dates_(FindDates(text, scope.Day(scope.now()), Lean::kPast)) {
    if (scope.asker() != 0 && InFirstPersonSingular(text)) people_.push_back(scope.asker());
  }

  absl::StatusOr<std::vector<ScoredRow>> Run(const TextSearchOptions& options) {
    ScoreSessions();
    // Twice as many, since two devices may have heard each.
    const size_t wanted = 2 * std::max(options.count, kReranked);
    ASSIGN_OR_RETURN(const std::vector<Row> pool,
                     options.exact ? Pool(Query::kEveryRow, scope_.rows().size())
                                   : Pool(kCodeCandidates, std::max(kSeeds, options.count)));
    std::vector<ScoredRow> hits;
    for (const Row row : pool) {
      if (Allows(row) && scope_.index().text_size(row) > 0) hits.push_back({row, 0});
    }
    if (!options.exact && on_disk_) KeepLikeliest(hits, kReadForHit * wanted);
    for (ScoredRow& hit : hits) hit.score = Score(hit.row);
    KeepBest(hits, wanted);
    for (size_t i = 0; i < hits.size(); ++i) {
      const Row row = hits[i].row;
      const auto echoes =
          std::ranges::remove_if(hits.begin() + static_cast<ptrdiff_t>(i) + 1, hits.end(),
                                 [&](auto hit) { return scope_.SameEvent(row, hit.row); });
      hits.erase(echoes.begin(), echoes.end());
    }
    if (options.rerank) RETURN_IF_ERROR(Rerank(hits, options.reranking));
    KeepBest(hits, options.count);
    return hits;
  }

 private:
  bool Allows(Row row) const { return allowed_ != nullptr ? (*allowed_)[row] : scope_.Usable(row); }

  bool Asks(Row row) const { return row != kNoRow && scope_.text(row).ends_with('?'); }

  bool InFirstPerson(Row row) const {
    const std::string_view text = scope_.text(row);
    return std::ranges::any_of(kFirstPerson, [&](std::string_view word) {
      return text.find(word) != std::string_view::npos;
    });
  }

  void ScoreSessions() {
    absl::flat_hash_map<Symbol, float> mentions;
    for (const QueryWord& word : query_.words()) {
      if (word.rows.size() > kCommonWord) continue;
      const float rarity = query_.Rarity(word);
      mentions.clear();
      for (const auto [row, score] : word.rows) mentions[scope_.session(row)] += score;
      for (const auto& [session, count] : mentions)
        sessions_[session] += rarity * count / (count + 1);
    }
    for (const auto& [session, score] : sessions_) best_session_ = std::max(best_session_, score);
  }

  // The best rows by their own scores, and their neighbours.
  absl::StatusOr<std::vector<Row>> Pool(size_t candidate_count, size_t seed_count) const {
    ASSIGN_OR_RETURN(const std::vector<Query::Candidate> candidates,
                     query_.Candidates(candidate_count, allowed_));
    std::vector<ScoredRow> seeds;
    for (const Query::Candidate& one : candidates) {
      if (Allows(one.row)) seeds.push_back({one.row, Fuse(one) + Bonus(one.row)});
    }
    if (on_disk_) {
      KeepBest(seeds, kReadForSeed * seed_count);
      for (ScoredRow& seed : seeds) seed.score = Own(seed.row) + Bonus(seed.row);
    }
    KeepBest(seeds, seed_count);
    return WithNeighbours(seeds);
  }

  std::vector<Row> WithNeighbours(absl::Span<const ScoredRow> seeds) const {
    std::vector<Row> rows;
    for (const ScoredRow& seed : seeds) {
      rows.push_back(seed.row);
      for (const auto way : {Direction::kEarlier, Direction::kLater}) {
        for (const Row near : Neighbours(seed.row, way)) {
          if (near != kNoRow) rows.push_back(near);
        }
      }
    }
    Deduplicate(rows);
    return rows;
  }

  // The two nearest usable turns that way, or kNoRow.
  std::array<Row, 2> Neighbours(Row row, Direction way) const {
    constexpr absl::Duration kLongestPause = absl::Minutes(10);
    std::array<Row, 2> near = {kNoRow, kNoRow};
    size_t found = 0;
    const absl::Time time = scope_.capture_time(row);
    for (Row at = scope_.neighbour(row, way); at != kNoRow && found < 2;
         at = scope_.neighbour(at, way)) {
      if (absl::AbsDuration(scope_.capture_time(at) - time) > kLongestPause) break;
      if (scope_.Usable(at)) near[found++] = at;
    }
    return near;
  }

  float Fuse(const Query::Candidate& candidate) const {
    return query_.Lexical(candidate.row) + kCosineWeight * std::max(candidate.cosine, 0.0F);
  }

  float Own(Row row) const {
    if (row == kNoRow) return 0;
    const auto [known, added] = own_.try_emplace(row);
    if (added) known->second = Fuse(query_.Measure(row));
    return known->second;
  }

  float Bonus(Row row) const {
    float bonus = absl::c_linear_search(people_, scope_.voice(row)) ? kSpeakerBonus : 0;
    if (scope_.index().text_size(row) == text_.size() &&
        std::popcount(query_.Held(row)) == std::ssize(query_.words()) &&
        absl::EqualsIgnoreCase(scope_.text(row), text_)) {
      bonus += kVerbatimBonus;
    }
    if (const auto session = sessions_.find(scope_.session(row)); session != sessions_.end()) {
      bonus += kSessionWeight * session->second / best_session_;
    }
    if (dates_.empty()) return bonus;
    const absl::CivilDay day = scope_.Day(scope_.capture_time(row));
    float nearness = 0;
    for (const DateMention& date : dates_) {
      if (day < date.first || day > date.last + kToldWithinDays) continue;
      nearness = std::max(nearness, day <= date.last + 1 ? 1 : 0.5F);
    }
    return bonus + kDateBonus * nearness;
  }

  // Its score by `own`, with its neighbours' shares. `answers` is the chance that the turn before
  // it is a question.
  float Among(Row row, absl::FunctionRef<float(Row)> own, float answers) const {
    const std::array<Row, 2> before = Neighbours(row, Direction::kEarlier);
    const std::array<Row, 2> after = Neighbours(row, Direction::kLater);
    float score = own(row) + Bonus(row) + answers * kFromQuestion * own(before[0]);
    for (size_t i = 0; i < 2; ++i)
      score += kFromBefore[i] * own(before[i]) + kFromAfter[i] * own(after[i]);
    return score;
  }

  float Score(Row row) const {
    const bool answers = Asks(Neighbours(row, Direction::kEarlier)[0]);
    return Among(
               row, [&](Row one) { return Own(one); }, answers ? 1 : 0) +
           (InFirstPerson(row) ? kTellingBonus : 0) - (Asks(row) ? kTellingBonus : 0);
  }

  // Keeps those that would score best, as far as can be told with no reading.
  void KeepLikeliest(std::vector<ScoredRow>& hits, size_t count) const {
    absl::flat_hash_map<Row, float> guesses = own_;
    for (const Query::Candidate& one : query_.Estimate(WithNeighbours(hits))) {
      guesses.try_emplace(one.row, Fuse(one));
    }
    for (ScoredRow& hit : hits) {
      hit.score = Among(hit.row, [&](Row row) { return guesses[row]; }, 0.5F);
    }
    KeepBest(hits, count);
  }

  absl::Status Rerank(std::vector<ScoredRow>& hits, Reranking* reranking) const {
    constexpr float kLowestLogit = -12;
    for (ScoredRow& hit : absl::MakeSpan(hits).subspan(0, kReranked)) {
      const std::string_view name = scope_.NameOf(scope_.reader().Person(hit.row));
      const std::string passage =
          absl::StrCat(name, name.empty() ? "" : ": ", scope_.text(hit.row));
      ASSIGN_OR_RETURN(const float logit, reranking != nullptr
                                              ? reranking->Score(models_, text_, passage)
                                              : models_.reranker().Score(text_, passage));
      hit.score += kRerankWeight * (logit - kLowestLogit);
    }
    return absl::OkStatus();
  }

  const Scope& scope_;
  const Models& models_;
  const std::string_view text_;
  const Query& query_;
  const RowMask* const allowed_;
  const bool on_disk_ = !scope_.index().fields().AllResident();
  std::vector<VoiceId> people_;
  const std::vector<DateMention> dates_;
  absl::flat_hash_map<Symbol, float> sessions_;
  float best_session_ = 0;
  mutable absl::flat_hash_map<Row, float> own_;
};

}  // namespace

absl::StatusOr<std::vector<ScoredRow>> SearchText(const Scope& scope, const Models& models,
                                                  std::string_view query, const RowMask* allowed,
                                                  const TextSearchOptions& options) {
  ASSIGN_OR_RETURN(const Query looked_up, Query::Create(scope, models, query));
  ASSIGN_OR_RETURN(std::vector<ScoredRow> hits,
                   TextSearch(scope, models, query, looked_up, allowed).Run(options));
  if (options.related != nullptr) {
    std::ranges::copy_if(hits, std::back_inserter(*options.related), [&](const ScoredRow& hit) {
      return looked_up.Measure(hit.row).closeness >= Query::kRelated;
    });
  }
  return hits;
}

}  // namespace earwitness
