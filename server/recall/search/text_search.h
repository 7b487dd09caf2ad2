#ifndef EARWITNESS_SERVER_RECALL_SEARCH_TEXT_SEARCH_H_
#define EARWITNESS_SERVER_RECALL_SEARCH_TEXT_SEARCH_H_

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/recall/scope.h"

namespace earwitness {

class Models;
class Reranking;

struct TextSearchOptions {
  size_t count = 10;
  bool rerank = false;
  // Scores every row. It is slow, and is what the usual search is measured against.
  bool exact = false;
  // If set, it gets those of the hits that have something to do with the query.
  std::vector<ScoredRow>* related = nullptr;
  // If set, it stands in for the reranker.
  Reranking* reranking = nullptr;
};

// The usable rows within `allowed` (null: all) that best fit `query`, best first. A turn scores by
// its words and its embedding, by those of the turns around it and of its session, and by whether
// the query names its speaker or its date.
absl::StatusOr<std::vector<ScoredRow>> SearchText(const Scope& scope, const Models& models,
                                                  std::string_view query, const RowMask* allowed,
                                                  const TextSearchOptions& options);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SEARCH_TEXT_SEARCH_H_
