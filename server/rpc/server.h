#ifndef EARWITNESS_SERVER_RPC_SERVER_H_
#define EARWITNESS_SERVER_RPC_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/rpc/settings.h"

namespace grpc {
class Channel;
}

namespace earwitness {

class Models;

// Checks all that can be checked of the settings without opening the store or a port.
absl::Status CheckSettings(const Settings& settings);

// Serves the API, with health and reflection, and keeps the store in order.
class Server {
 public:
  // The arguments must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Settings& settings, Store& store,
                                                       const Models& models);
  ~Server();

  // A channel to the services from within this process. It must not outlive the server.
  std::shared_ptr<grpc::Channel> Connect();
  // Finishes the utterances in flight, within the settings' deadline, and stops. The destructor
  // does this if no one has.
  void Stop();
  bool stopping() const;
  // Reports from now on that it is not ready, and returns once the settings' delay has passed. It
  // still serves.
  void Drain();
  // UNAVAILABLE, with the reason, while it drains or its database is away.
  absl::Status CheckReady() const;

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_SERVER_H_
