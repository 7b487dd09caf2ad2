#ifndef EARWITNESS_SERVER_RECALL_READ_ARITHMETIC_H_
#define EARWITNESS_SERVER_RECALL_READ_ARITHMETIC_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

// Works out COUNT, or a reduction from SUM to TIME_BETWEEN. An operand with no row is the present
// moment, and `question` may name the unit of a length of time. It gives nothing where an operand
// is no number or date, or where units do not go together.
std::optional<Finding> Calculate(const Scope& scope, v1::Reduction reduction,
                                 std::vector<Finding> operands, std::string_view question);

// Which of the operands is LEAST, GREATEST, EARLIER or LATER. Nothing on a tie.
std::optional<size_t> Pick(const Scope& scope, v1::Reduction reduction,
                           absl::Span<const Finding> operands);

// Makes `result` rest on all of `operands`.
Finding WorkedOut(Finding result, v1::Reduction reduction, std::vector<Finding> operands);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_ARITHMETIC_H_
