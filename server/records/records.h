#ifndef EARWITNESS_SERVER_RECORDS_RECORDS_H_
#define EARWITNESS_SERVER_RECORDS_RECORDS_H_

#include "absl/status/statusor.h"
#include "earwitness/v1/memory.pb.h"
#include "server/speakers/record_reader.h"
#include "storage/store.h"

namespace earwitness {

class TextEncoder;

// Each serves the call of its name.
absl::StatusOr<v1::ListSessionsResponse> ListSessions(const RecordReader& reader,
                                                      const v1::ListSessionsRequest& request);
absl::StatusOr<v1::GetSessionResponse> GetSession(const RecordReader& reader,
                                                  const v1::GetSessionRequest& request);
absl::StatusOr<v1::ListRecordsResponse> ListRecords(const RecordReader& reader,
                                                    const v1::ListRecordsRequest& request);
absl::StatusOr<v1::GetRecordResponse> GetRecord(const RecordReader& reader,
                                                const v1::GetRecordRequest& request);
absl::StatusOr<v1::GetRecordAudioResponse> GetRecordAudio(const RecordReader& reader,
                                                          const v1::GetRecordAudioRequest& request);
absl::StatusOr<v1::UpdateRecordResponse> UpdateRecord(Store& store, const TextEncoder& encoder,
                                                      const v1::UpdateRecordRequest& request,
                                                      const Visibility& visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_RECORDS_H_
