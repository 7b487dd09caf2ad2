#ifndef EARWITNESS_SERVER_RPC_SERVER_H_
#define EARWITNESS_SERVER_RPC_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "server/rpc/settings.h"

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
  // Finishes the utterances in flight, within the settings' deadline, and stops.
  ~Server();

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  const std::unique_ptr<Parts> parts_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_SERVER_H_
