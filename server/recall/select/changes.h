// Follows what a person said to the later turns that may change it.
#ifndef EARWITNESS_SERVER_RECALL_SELECT_CHANGES_H_
#define EARWITNESS_SERVER_RECALL_SELECT_CHANGES_H_

#include <cstddef>
#include <vector>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "server/recall/scope.h"

namespace earwitness {

inline constexpr absl::Duration kLongestAfterthought = absl::Minutes(2);

// Whether the row is a person's own words, said by now.
bool IsPersonsTurn(const Scope& scope, Row row);

// The last `count` of `rows` that were said by now.
absl::Span<const Row> LatestOf(const Scope& scope, absl::Span<const Row> rows, size_t count);

// The row, with the afterthoughts that follow it, and the latest turns on the same matter.
// `vectors` may be null.
std::vector<Row> WithChanges(const Scope& scope, const VectorIndex* vectors, Row row);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_CHANGES_H_
