// How large a record's fields may be, by whichever call they arrive.
#ifndef EARWITNESS_PROTO_SUPPORT_RECORD_LIMITS_H_
#define EARWITNESS_PROTO_SUPPORT_RECORD_LIMITS_H_

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace earwitness {

inline constexpr size_t kMaxTextBytes = 16384;
// Of a turn's, stream's or mark's id, a session, a device and a digest.
inline constexpr size_t kMaxIdBytes = 256;
// Of each kind, on one record.
inline constexpr int kMaxLabels = 16;

// INVALID_ARGUMENT, naming `field`, for a longer `text`.
inline absl::Status CheckLength(std::string_view field, std::string_view text,
                                size_t most_bytes = kMaxIdBytes) {
  if (text.size() <= most_bytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " has ", text.size(), " bytes; the limit is ", most_bytes));
}

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_RECORD_LIMITS_H_
