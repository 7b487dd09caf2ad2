#ifndef EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_
#define EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/read/passage.h"
#include "server/recall/scope.h"

namespace earwitness {

// One turn of an exchange.
struct PassageTurn {
  Row row = kNoRow;
  // The value may lie in it. Other turns are only context.
  bool eligible = false;
};

struct ValueQuestion {
  std::string text;
  v1::Projection::ValueType type = v1::Projection::VALUE_TYPE_UNSPECIFIED;
};

// Reads the value that a plan's question asks for out of single exchanges. It never runs the model
// while the space is held: a plan stops at an exchange that has not been read, and is run again
// once it has. One serves all the runs of one question. Not thread-safe.
class ValueReader {
 public:
  // Returns the value that the exchange ends up with, after any that it takes back; none if it does
  // not say, or if the model has read as much as one question may. It is ABORTED, and `waiting`,
  // until `ReadWaiting` has been called.
  absl::StatusOr<std::vector<Finding>> Read(const Scope& scope, const ValueQuestion& question,
                                            absl::Span<const PassageTurn> turns);
  bool waiting() const { return waiting_.has_value(); }
  absl::Status ReadWaiting(const Reader& reader);
  // Whether an exchange went unread because too much had been.
  bool exhausted() const { return exhausted_; }

 private:
  std::vector<std::pair<Passage, ShortForm>> read_;
  std::optional<Passage> waiting_;
  size_t bytes_read_ = 0;
  bool exhausted_ = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_
