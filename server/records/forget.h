#ifndef EARWITNESS_SERVER_RECORDS_FORGET_H_
#define EARWITNESS_SERVER_RECORDS_FORGET_H_

#include "absl/status/statusor.h"
#include "earwitness/v1/memory.pb.h"
#include "server/speakers/record_reader.h"
#include "storage/store.h"

namespace earwitness {

class Recall;

// Serves `Forget`: a preview, or with its confirmation the forgetting itself.
absl::StatusOr<v1::ForgetResponse> Forget(Store& store, const Recall& recall,
                                          const v1::ForgetRequest& request,
                                          const Visibility& visibility);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_FORGET_H_
