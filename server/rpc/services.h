#ifndef EARWITNESS_SERVER_RPC_SERVICES_H_
#define EARWITNESS_SERVER_RPC_SERVICES_H_

#include <memory>

namespace grpc {
class Service;
}

namespace earwitness {

struct Core;

// The API's three services. `core` must outlive them.
std::unique_ptr<grpc::Service> MakeMemoryService(Core& core);
std::unique_ptr<grpc::Service> MakeSpeakersService(Core& core);
std::unique_ptr<grpc::Service> MakeAdminService(Core& core);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_SERVICES_H_
