// The calls that give the shape of a space, and not its records.
#ifndef EARWITNESS_SERVER_RECORDS_OVERVIEW_H_
#define EARWITNESS_SERVER_RECORDS_OVERVIEW_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/v1/memory.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// Each serves the call of its name. `connected` are the devices that have a stream open.
absl::StatusOr<v1::CountRecordsResponse> CountRecords(const RecordReader& reader,
                                                      const v1::CountRecordsRequest& request);
absl::StatusOr<v1::ListDevicesResponse> ListDevices(const RecordReader& reader,
                                                    const v1::ListDevicesRequest& request,
                                                    absl::Span<const std::string> connected,
                                                    absl::Time now);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_OVERVIEW_H_
