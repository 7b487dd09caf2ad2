#ifndef EARWITNESS_SERVER_RECALL_SEARCH_QUERY_H_
#define EARWITNESS_SERVER_RECALL_SEARCH_QUERY_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/recall/scope.h"
#include "server/recall/select/query_words.h"

namespace earwitness {

class Models;

// A query or a topic, looked up in one scope by its words and its embedding. `SearchText` ranks
// what it finds, and `TopicMatcher` judges it. `scope` must outlive it.
class Query {
 public:
  // One bit for each of `words()`.
  using WordSet = uint32_t;
  static_assert(kMaxQueryWords <= 32);

  static constexpr size_t kEveryRow = std::numeric_limits<size_t>::max();
  // A turn that is less close than this has nothing to do with the query.
  static constexpr float kRelated = 0.25F;

  struct Candidate {
    Row row = kNoRow;
    float cosine = 0;
    // The cosine, plus a little for the share of the query's words that the turn holds.
    float closeness = 0;
  };

  static absl::StatusOr<Query> Create(const Scope& scope, const Models& models,
                                      std::string_view text);

  const std::vector<QueryWord>& words() const { return words_; }
  // The known people whom it names, and the words that name them.
  const std::vector<VoiceId>& people() const { return people_; }
  WordSet names() const { return names_; }
  // Its words, less those that go with any matter, such as `tell` and `change`.
  WordSet telling() const { return telling_; }
  // The text embeddings, or null.
  const VectorIndex* vectors() const { return vectors_; }

  // How much of the query these words are, by what each adds to its embedding.
  float Share(WordSet words) const;
  // How rare the word is in the scope, as BM25 weighs it.
  float Rarity(const QueryWord& word) const;
  WordSet Held(Row row) const { return rows_[row].held; }
  // The row's BM25, as a share of the best.
  float Lexical(Row row) const { return rows_[row].lexical * lexical_scale_; }
  Candidate Measure(Row row) const;
  // The same with no reading, so that the cosine of a row on disk is an estimate.
  std::vector<Candidate> Estimate(absl::Span<const Row> rows) const;

  // About `count` rows by embedding and as many by words, within `allowed` (null: all), in no
  // order, as `Estimate` gives them. Not all are usable, or even visible. With kEveryRow: the
  // visible rows, oldest first, and the nearest of them measured.
  absl::StatusOr<std::vector<Candidate>> Candidates(size_t count, const RowMask* allowed) const;

  // A recogniser may have written a word of the query as another word, or as two. In a turn that is
  // close anyway, this takes what sounds like the word for it.
  void Rehear(Candidate& candidate);

 private:
  struct RowWords {
    WordSet held = 0;
    float lexical = 0;
  };

  Query(const Scope& scope, std::string_view text);
  void ScoreWords();
  Candidate WithCosine(Row row, float cosine) const;
  std::vector<Candidate> WithCosines(absl::Span<const Row> rows, bool read) const;

  const Scope& scope_;
  std::vector<QueryWord> words_;
  std::vector<float> weights_;
  std::vector<VoiceId> people_;
  WordSet names_ = 0;
  WordSet telling_ = 0;
  const VectorIndex* vectors_ = nullptr;
  stored::Embedding embedding_;
  std::vector<RowWords> rows_;  // By row.
  std::vector<Row> worded_;     // The rows that hold any word.
  float lexical_scale_ = 1;
};

// Keeps the `count` best, best first, and of two as good the newer.
void KeepBest(std::vector<ScoredRow>& rows, size_t count);

// Sorts the rows, and keeps each once.
void Deduplicate(std::vector<Row>& rows);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SEARCH_QUERY_H_
