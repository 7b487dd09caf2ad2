#ifndef EARWITNESS_SERVER_RPC_METRICS_H_
#define EARWITNESS_SERVER_RPC_METRICS_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace earwitness {

struct Core;

// The daemon's Prometheus metrics. No label holds a space, a name or any text. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Serves /metrics at a host and port, until `Stop`. `core` is read at each scrape.
  absl::Status Serve(const std::string& address, const Core& core);
  void Stop();

  void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time);
  void CountAbstention(std::string_view reason);
  void CountLlmQuestion(std::string_view outcome);

 private:
  struct Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_METRICS_H_
