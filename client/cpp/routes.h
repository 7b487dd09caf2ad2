#ifndef EARWITNESS_CLIENT_CPP_ROUTES_H_
#define EARWITNESS_CLIENT_CPP_ROUTES_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "earwitness/v1/admin.grpc.pb.h"
#include "earwitness/v1/memory.grpc.pb.h"
#include "earwitness/v1/speakers.grpc.pb.h"

namespace earwitness {

// One way to reach a daemon. Thread-safe.
struct Route {
  // Passes this route over for a while, if `status` says that its daemon is away or stuck.
  void Judge(const grpc::Status& status);

  std::unique_ptr<v1::MemoryService::Stub> memory;
  std::unique_ptr<v1::SpeakersService::Stub> speakers;
  std::unique_ptr<v1::AdminService::Stub> admin;
  std::atomic<std::chrono::steady_clock::time_point> shunned_until;
};

// The ways to reach a client's daemons. Thread-safe.
//
// Each address is a route. A name may stand for many daemons, so it is two: gRPC's usual channel,
// which keeps to one of them and so finds its caches warm, and one that checks the health of all.
class Routes {
 public:
  static absl::StatusOr<Routes> Create(const Client::Options& options);

  size_t size() const { return routes_.size(); }
  // In the order to try them: as they were given, but with those that failed lately last.
  std::vector<Route*> InOrder() const;

  // Adds the token, and the space for a proxy to hash.
  void Prepare(grpc::ClientContext& context, std::string_view space) const;
  absl::Status Convert(const grpc::Status& status) const;

 private:
  std::string address_;
  std::string token_;
  std::vector<std::unique_ptr<Route>> routes_;
};

// Whether a call failed before it reached any daemon.
bool NeverConnected(const grpc::Status& status);

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_ROUTES_H_
