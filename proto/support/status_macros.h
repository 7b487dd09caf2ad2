#ifndef EARWITNESS_PROTO_SUPPORT_STATUS_MACROS_H_
#define EARWITNESS_PROTO_SUPPORT_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if the absl::Status is an error.
#define RETURN_IF_ERROR(...)                                                   \
  do {                                                                         \
    if (::absl::Status status_ = (__VA_ARGS__); !status_.ok()) return status_; \
  } while (false)

#define EARWITNESS_JOIN_INNER(a, b) a##b
#define EARWITNESS_JOIN(a, b) EARWITNESS_JOIN_INNER(a, b)

// Moves the value of an absl::StatusOr into `lhs`, or returns its error.
// NOLINTBEGIN(bugprone-macro-parentheses): `lhs` may be a declaration.
#define ASSIGN_OR_RETURN(lhs, ...)                                 \
  auto EARWITNESS_JOIN(result_, __LINE__) = (__VA_ARGS__);         \
  if (!EARWITNESS_JOIN(result_, __LINE__).ok()) {                  \
    return std::move(EARWITNESS_JOIN(result_, __LINE__)).status(); \
  }                                                                \
  lhs = *std::move(EARWITNESS_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // EARWITNESS_PROTO_SUPPORT_STATUS_MACROS_H_
