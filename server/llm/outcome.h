#ifndef EARWITNESS_SERVER_LLM_OUTCOME_H_
#define EARWITNESS_SERVER_LLM_OUTCOME_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace earwitness {

// What came of offering a question to the LLM. After all but the first two, the built-in reader
// answers. docs/llm.md says what each means.
enum class LlmOutcome : uint8_t {
  kAnswered,
  kAbstained,
  kDeclined,
  kNothingToRead,
  kBusy,
  kCancelled,
  kTimedOut,
  kUnreachable,
  kRateLimited,
  kHttpError,
  kRefused,
  kCut,
  kMalformed,
  kFailedCheck,
  kForgotten,
};

// As a metric's label.
inline std::string_view LlmOutcomeName(LlmOutcome outcome) {
  constexpr std::array kNames = {"answered",     "abstained",    "declined",  "nothing_to_read",
                                 "busy",         "cancelled",    "timed_out", "unreachable",
                                 "rate_limited", "http_error",   "refused",   "cut",
                                 "malformed",    "failed_check", "forgotten"};
  static_assert(kNames.size() == static_cast<size_t>(LlmOutcome::kForgotten) + 1);
  return kNames[static_cast<size_t>(outcome)];
}

struct LlmFailure {
  LlmOutcome outcome;
  // For the operator, if there is something to mend. It is logged, so it holds nothing that was
  // sent or received.
  std::string trouble;
};

template <typename T>
using OrLlmFailure = std::variant<T, LlmFailure>;

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_OUTCOME_H_
