#ifndef EARWITNESS_SERVER_RECALL_READ_PROJECTOR_H_
#define EARWITNESS_SERVER_RECALL_READ_PROJECTOR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/read/value_reader.h"
#include "server/recall/scope.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/exchanges.h"
#include "server/recall/select/grouping.h"

namespace earwitness {

// Runs the second step of one plan: takes values from occasions. Not thread-safe. Its arguments
// must outlive it.
class Projector {
 public:
  // `all` is every occasion of the selection, so that none is read as another's context.
  Projector(const Scope& scope, Exchanges& exchanges, ValueReader& reader, const v1::Plan& plan,
            absl::Span<const Occasion> all);

  // The occasion's value, after any that it takes back; none if it has none.
  absl::StatusOr<std::vector<Finding>> Project(const Occasion& occasion);
  // Whether an occasion went unread, since too many were read before it.
  bool exhausted() const { return reader_.exhausted(); }
  // The kind of evidence that it reads.
  stored::Kind kind() const;
  // For a speaker, delivery or sound: a number that rows of one value share, and far cheaper than
  // the value. 0 for a row with no value, and nothing for other projections.
  std::optional<uint64_t> Signature(Row row);

 private:
  absl::StatusOr<std::vector<Finding>> Read(const Occasion& occasion);
  std::vector<PassageTurn> Exchange(const Occasion& occasion);
  // The occasion's rows, and the other turns of its exchange if what was heard may have been
  // missed.
  std::vector<ScoredRow> Heard(const Occasion& occasion);
  std::optional<Finding> Speaker(const Occasion& occasion) const;
  std::optional<Finding> Delivery(const Occasion& occasion);
  std::optional<Finding> Sound(const Occasion& occasion);
  Finding Time(const Occasion& occasion) const;
  const std::string& Family(Symbol label);

  const Scope& scope_;
  Exchanges& exchanges_;
  ValueReader& reader_;
  const v1::Plan& plan_;
  const absl::Span<const Occasion> all_;
  const Cues cues_;
  absl::flat_hash_map<Symbol, std::string> families_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_PROJECTOR_H_
