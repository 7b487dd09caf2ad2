#ifndef EARWITNESS_SERVER_RECALL_SEARCH_SEARCH_H_
#define EARWITNESS_SERVER_RECALL_SEARCH_SEARCH_H_

#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/recall.pb.h"
#include "server/recall/recall.h"
#include "server/recall/scope.h"

namespace earwitness {

// Checks the request, and ranks the rows that pass its filter, best first. `heard` is needed for an
// example.
// `related` gets those that have something to do with the query.
absl::StatusOr<std::vector<ScoredRow>> FindHits(const Scope& scope, const Models& models,
                                                const v1::SearchRequest& request,
                                                const HeardQuery* heard, Reranking* reranking,
                                                std::vector<ScoredRow>& related);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SEARCH_SEARCH_H_
