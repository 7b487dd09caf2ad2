#ifndef EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_
#define EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

class Reader;

// One turn of a passage.
struct PassageTurn {
  Row row = kNoRow;
  // The value may lie in it. Other turns are only context.
  bool eligible = false;
  // What a value in it loses, in the reader's logits.
  float penalty = 0;
};

struct ValueQuestion {
  std::string text;
  // What the question is about, which is therefore not its answer.
  std::string topic;
  v1::Projection::ValueType type = v1::Projection::VALUE_TYPE_UNSPECIFIED;
  bool claims_only = false;
};

// Reads the value that a question asks for out of an exchange. Not thread-safe: each call makes
// one, and its arguments must outlive it.
class ValueReader {
 public:
  ValueReader(const Scope& scope, const Reader& reader) : scope_(scope), reader_(reader) {}

  // Returns the value that the passage ends up with, after any that it takes back; none if it does
  // not say. Once the model has read as much as one call may, it returns none.
  absl::StatusOr<std::vector<Finding>> Read(const ValueQuestion& question,
                                            absl::Span<const PassageTurn> passage);
  // Whether a passage went unread for that reason.
  bool exhausted() const { return exhausted_; }

 private:
  const Scope& scope_;
  const Reader& reader_;
  int bytes_read_ = 0;
  bool exhausted_ = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_VALUE_READER_H_
