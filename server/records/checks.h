#ifndef EARWITNESS_SERVER_RECORDS_CHECKS_H_
#define EARWITNESS_SERVER_RECORDS_CHECKS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "earwitness/v1/record.pb.h"
#include "proto/support/record_limits.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// Checks the length of a record's text, and the number and length of its labels and metadata.
absl::Status CheckRecord(const v1::Record& record);

// NOT_FOUND for what the space does not hold, or the reader may not see.
absl::StatusOr<Row> RequireRecord(const RecordReader& reader, std::string_view id);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_CHECKS_H_
