#ifndef EARWITNESS_SERVER_RECALL_SELECT_EXCHANGES_H_
#define EARWITNESS_SERVER_RECALL_SELECT_EXCHANGES_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/recall/scope.h"
#include "storage/index/ids.h"
#include "storage/index/vector_index.h"

namespace earwitness {

// Finds which turns of a session are about one matter. It sees only the usable rows of its scope.
// Not thread-safe: each call makes one.
class Exchanges {
 public:
  // A turn lends its matter to this many turns of people on each side.
  static constexpr int kReach = 3;

  // `vectors` holds the text embeddings, and may be null. Both must outlive it.
  Exchanges(const Scope& scope, const VectorIndex* vectors) : scope_(scope), vectors_(vectors) {}

  // The turns of the row's exchange within reach of it, the assistant's and its own included,
  // oldest first.
  std::vector<Row> Around(Row row);
  // Whether `later` continues the exchange of `earlier`, within reach.
  bool Joined(Row earlier, Row later);

 private:
  // The person's turn that `row` continues or answers, or kNoRow if it starts an exchange.
  Row Parent(Row row);
  Row FindParent(Row row) const;
  bool Continues(Row row, Row earlier, Row reply) const;
  // The next usable turn of speech that way, if it follows closely; otherwise kNoRow.
  Row Step(Row row, Direction way) const;
  bool IsAssistant(Row row) const { return scope_.role(row) == stored::ROLE_ASSISTANT; }

  const Scope& scope_;
  const VectorIndex* const vectors_;
  absl::flat_hash_map<Row, Row> parents_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_EXCHANGES_H_
