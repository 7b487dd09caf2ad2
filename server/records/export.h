#ifndef EARWITNESS_SERVER_RECORDS_EXPORT_H_
#define EARWITNESS_SERVER_RECORDS_EXPORT_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "earwitness/v1/admin.pb.h"
#include "storage/store.h"

namespace earwitness {

class Models;

// Serves `Export`. `send` may block, and returns false to stop. No lock is held meanwhile, and each
// item is read just before it is sent, so what is forgotten during an export is left out.
absl::Status Export(Store& store, const Models& models, const v1::ExportRequest& request,
                    absl::FunctionRef<bool(v1::ExportItem)> send);

// Serves `Restore`.
absl::StatusOr<v1::RestoreResponse> Restore(Store& store, const v1::RestoreRequest& request);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_EXPORT_H_
