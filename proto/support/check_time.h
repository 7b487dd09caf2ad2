#ifndef EARWITNESS_PROTO_SUPPORT_CHECK_TIME_H_
#define EARWITNESS_PROTO_SUPPORT_CHECK_TIME_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/util/time_util.h"
#include "proto/support/proto_time.h"

namespace earwitness {

// Names `field` in its INVALID_ARGUMENT.
inline absl::StatusOr<absl::Time> CheckTime(std::string_view field,
                                            const google::protobuf::Timestamp& time) {
  if (google::protobuf::util::TimeUtil::IsTimestampValid(time)) return FromProto(time);
  return absl::InvalidArgumentError(absl::StrCat(field, " must lie in the years 1 to 9999"));
}

}  // namespace earwitness

#endif  // EARWITNESS_PROTO_SUPPORT_CHECK_TIME_H_
