#ifndef EARWITNESS_PROTO_SUPPORT_PAGING_H_
#define EARWITNESS_PROTO_SUPPORT_PAGING_H_

#include <algorithm>

#include "absl/status/statusor.h"

namespace earwitness {

// How many items a list call returns for a requested `page_size`.
inline absl::StatusOr<int> PageSize(int page_size) {
  if (page_size < 0) return absl::InvalidArgumentError("page_size is negative; use 0 to 1000");
  return page_size == 0 ? 100 : std::min(page_size, 1000);
}

inline absl::Status BadPageToken() {
  return absl::InvalidArgumentError("page_token is not one that this call returned");
}

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_PAGING_H_
