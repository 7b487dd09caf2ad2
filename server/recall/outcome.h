#ifndef EARWITNESS_SERVER_RECALL_OUTCOME_H_
#define EARWITNESS_SERVER_RECALL_OUTCOME_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "earwitness/v1/recall.pb.h"
#include "storage/index/ids.h"

namespace earwitness {

// One value, with where it came from.
struct Finding {
  // A verdict is `yes`, `no`, `cancelled` or `nothing`. A quote is a whole turn.
  enum class Form : uint8_t { kWords, kVerdict, kQuote };

  // As `Value.text` and `Value.normalized`.
  std::string text;
  std::string normalized;
  // Two values are the same when all the keys of one are among the other's, so that `the shed` is
  // `the garden shed`. Sorted. Empty for a value that cannot be compared.
  std::vector<std::string> keys;
  // What a spoken answer adds, such as the time that goes with a date.
  std::string aside;
  // The row that gave it, and all that it rests on. A count has no one row.
  Row row = kNoRow;
  std::vector<ScoredRow> evidence;
  float confidence = 1;
  Form form = Form::kWords;
  // For a value that was worked out: how, and from what.
  v1::Reduction reduction = v1::REDUCTION_UNSPECIFIED;
  std::vector<Finding> operands;
};

struct Refusal {
  v1::Abstention::Reason reason = v1::Abstention::REASON_NO_EVIDENCE;
  // The name or word that it is about, if any.
  std::string subject;
  // It is not knowable because the model pack cannot hear the sound `subject`, or any sound.
  bool untaught_sound = false;
  // The first of the evidence may hold the sound or delivery, but too faintly to say.
  bool maybe = false;
};

// What a plan came to.
struct Outcome {
  // When set, there are no values, and the evidence is the nearest.
  std::optional<Refusal> refusal;
  std::vector<Finding> values;
  std::vector<Finding> replaced;
  std::vector<ScoredRow> evidence;
  float confidence = 1;
  bool incomplete = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_OUTCOME_H_
