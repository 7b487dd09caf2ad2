#include "server/recall/search/text_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/words.h"
#include "server/recall/select/query_words.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// How many rows the binary codes offer, and how many of the best by words and by embedding go on to
// be scored with their neighbours. tests/bench/recall_bench measures what that misses.
constexpr size_t kCodeCandidates = 2000;
constexpr size_t kSeeds = 200;
constexpr size_t kReranked = 20;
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

constexpr auto kFirstPerson =
    std::to_array<std::string_view>({"I ", "I'", " my ", "My ", " we ", "We ", " our "});

void KeepBest(std::vector<ScoredRow>& rows, size_t count) {
  const auto better = [](ScoredRow a, ScoredRow b) {
    return std::pair(a.score, a.row) > std::pair(b.score, b.row);
  };
  if (count < rows.size()) {
    std::ranges::nth_element(rows, rows.begin() + static_cast<ptrdiff_t>(count), better);
    rows.resize(count);
  }
  std::ranges::sort(rows, better);
}

class TextSearch {
 public:
  TextSearch(const Scope& scope, const Models& models, std::string_view query,
             const RowMask* allowed)
      : scope_(scope),
        models_(models),
        query_(query),
        allowed_(allowed),
        vectors_(scope.index().Vectors(stored::KIND_WORDS, models.text_encoder().model_id())),
        people_(scope.PeopleNamedIn(query)),
        dates_(FindDates(query, scope.Day(scope.now()), Lean::kPast)),
        lexical_(scope.index().row_limit()) {
    if (scope.asker() != 0 && std::ranges::any_of(SplitWords(query), [](const Word& word) {
          return IsOneOf(word.text, "i my i'm i've mine");
        })) {
      people_.push_back(scope.asker());
    }
  }

  absl::StatusOr<std::vector<ScoredRow>> Run(const TextSearchOptions& options) {
    ASSIGN_OR_RETURN(const std::vector<float> embedded,
                     models_.text_encoder().Embed(WithoutNames()));
    embedding_ = Quantize(models_.text_encoder().model_id(), embedded);
    ScoreWords();
    std::vector<Row> pool(scope_.rows().begin(),
                          options.exact ? scope_.rows().end() : scope_.rows().begin());
    if (!options.exact) {
      ASSIGN_OR_RETURN(pool, Pool(std::max(kSeeds, options.count)));
    }
    std::vector<ScoredRow> hits;
    for (const Row row : pool) {
      if (Allows(row) && !scope_.text(row).empty()) hits.push_back({row, Score(row)});
    }
    // Twice as many, since two devices may have heard each.
    KeepBest(hits, 2 * std::max(options.count, kReranked));
    for (size_t i = 0; i < hits.size(); ++i) {
      const Row row = hits[i].row;
      const auto echoes =
          std::ranges::remove_if(hits.begin() + static_cast<ptrdiff_t>(i) + 1, hits.end(),
                                 [&](auto hit) { return scope_.SameEvent(row, hit.row); });
      hits.erase(echoes.begin(), echoes.end());
    }
    if (options.rerank) RETURN_IF_ERROR(Rerank(hits));
    KeepBest(hits, options.count);
    return hits;
  }

 private:
  bool Allows(Row row) const { return allowed_ != nullptr ? (*allowed_)[row] : scope_.Usable(row); }

  // A speaker's name would pull the embedding towards the turns that greet them.
  std::string WithoutNames() const {
    std::string rest;
    for (const Word& word : SplitWords(query_)) {
      if (scope_.PeopleNamedIn(word.text).empty()) absl::StrAppend(&rest, word.text, " ");
    }
    return people_.empty() || rest.empty() ? std::string(query_) : rest;
  }

  bool Asks(Row row) const { return row != kNoRow && scope_.text(row).ends_with('?'); }

  bool InFirstPerson(Row row) const {
    const std::string_view text = scope_.text(row);
    return std::ranges::any_of(kFirstPerson, [&](std::string_view word) {
      return text.find(word) != std::string_view::npos;
    });
  }

  void ScoreWords() {
    const auto total = static_cast<float>(scope_.rows().size());
    absl::flat_hash_map<Symbol, float> mentions;
    for (const QueryWord& word : LookUpWords(scope_, query_)) {
      const auto holders = static_cast<float>(word.rows.size());
      float rarity = std::log1p((total - holders + 0.5F) / (holders + 0.5F));
      // A name in the query is mostly of who spoke, and in a turn of who was spoken to.
      if (!scope_.PeopleNamedIn(word.text).empty()) rarity *= 0.3F;
      mentions.clear();
      for (const auto [row, score] : word.rows) {
        if (lexical_[row] == 0) worded_.push_back(row);
        lexical_[row] += rarity * score;
        if (word.rows.size() <= kCommonWord) mentions[scope_.session(row)] += score;
      }
      for (const auto& [session, count] : mentions)
        sessions_[session] += rarity * count / (count + 1);
    }
    float best = 0;
    for (const Row row : worded_) {
      if (lexical_[row] > best && scope_.Usable(row)) best = lexical_[row];
    }
    for (const Row row : worded_) lexical_[row] /= best > 0 ? best : 1;
    for (const auto& [session, score] : sessions_) best_session_ = std::max(best_session_, score);
  }

  // The best rows by their own scores, and their neighbours.
  absl::StatusOr<std::vector<Row>> Pool(size_t seed_count) {
    std::vector<ScoredRow> seeds;
    seeds.reserve(worded_.size());
    for (const Row row : worded_) {
      if (allowed_ == nullptr || (*allowed_)[row]) seeds.push_back({row, lexical_[row]});
    }
    KeepBest(seeds, kCodeCandidates);
    std::vector<Row> rows;
    if (vectors_ != nullptr) {
      ASSIGN_OR_RETURN(rows, vectors_->Candidates(embedding_, kCodeCandidates, allowed_));
    }
    for (const ScoredRow& seed : seeds) rows.push_back(seed.row);
    Deduplicate(rows);
    seeds.clear();
    const std::vector<float> cosines =
        vectors_ != nullptr ? vectors_->Cosines(embedding_, rows) : std::vector<float>(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      if (Allows(rows[i])) seeds.push_back({rows[i], Fuse(rows[i], cosines[i]) + Bonus(rows[i])});
    }
    KeepBest(seeds, seed_count);
    rows.clear();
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

  static void Deduplicate(std::vector<Row>& rows) {
    std::ranges::sort(rows);
    rows.erase(std::ranges::unique(rows).begin(), rows.end());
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

  float Fuse(Row row, float cosine) const {
    return lexical_[row] + kCosineWeight * std::max(cosine, 0.0F);
  }

  float Own(Row row) const {
    if (row == kNoRow) return 0;
    const auto [known, added] = own_.try_emplace(row);
    if (added)
      known->second = Fuse(row, vectors_ != nullptr ? vectors_->Cosines(embedding_, {row})[0] : 0);
    return known->second;
  }

  float Bonus(Row row) const {
    float bonus = absl::c_linear_search(people_, scope_.voice(row)) ? kSpeakerBonus : 0;
    if (absl::EqualsIgnoreCase(scope_.text(row), query_)) bonus += kVerbatimBonus;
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

  float Score(Row row) const {
    const float own = Own(row);
    const std::array<Row, 2> before = Neighbours(row, Direction::kEarlier);
    const std::array<Row, 2> after = Neighbours(row, Direction::kLater);
    float score = own + Bonus(row);
    if (InFirstPerson(row)) score += kTellingBonus;
    if (Asks(row)) score -= kTellingBonus;
    if (Asks(before[0])) score += kFromQuestion * Own(before[0]);
    for (size_t i = 0; i < 2; ++i)
      score += kFromBefore[i] * Own(before[i]) + kFromAfter[i] * Own(after[i]);
    return score;
  }

  absl::Status Rerank(std::vector<ScoredRow>& hits) const {
    constexpr float kLowestLogit = -12;
    for (ScoredRow& hit : absl::MakeSpan(hits).subspan(0, kReranked)) {
      const std::string_view name = scope_.NameOf(scope_.reader().Person(hit.row));
      const std::string passage =
          absl::StrCat(name, name.empty() ? "" : ": ", scope_.text(hit.row));
      ASSIGN_OR_RETURN(const float logit, models_.reranker().Score(query_, passage));
      hit.score += kRerankWeight * (logit - kLowestLogit);
    }
    return absl::OkStatus();
  }

  const Scope& scope_;
  const Models& models_;
  const std::string_view query_;
  const RowMask* const allowed_;
  const VectorIndex* const vectors_;
  std::vector<VoiceId> people_;
  const std::vector<DateMention> dates_;
  stored::Embedding embedding_;
  std::vector<float> lexical_;  // By row.
  std::vector<Row> worded_;     // The rows that hold any word of the query.
  absl::flat_hash_map<Symbol, float> sessions_;
  float best_session_ = 0;
  mutable absl::flat_hash_map<Row, float> own_;
};

}  // namespace

absl::StatusOr<std::vector<ScoredRow>> SearchText(const Scope& scope, const Models& models,
                                                  std::string_view query, const RowMask* allowed,
                                                  const TextSearchOptions& options) {
  return TextSearch(scope, models, query, allowed).Run(options);
}

}  // namespace earwitness
