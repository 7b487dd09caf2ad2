#ifndef EARWITNESS_SERVER_RPC_STATUS_H_
#define EARWITNESS_SERVER_RPC_STATUS_H_

#include "earwitness/v1/admin.pb.h"

namespace earwitness {

struct Core;

// The daemon's version, profile and pack, which any caller may know.
v1::GetStatusResponse ReportSetup(const Core& core);
// With its load and size too, which tell of every tenant.
v1::GetStatusResponse ReportLoad(const Core& core);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_STATUS_H_
