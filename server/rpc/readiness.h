#ifndef EARWITNESS_SERVER_RPC_READINESS_H_
#define EARWITNESS_SERVER_RPC_READINESS_H_

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace grpc {
class HealthCheckServiceInterface;
}

namespace earwitness {

struct Core;

// Whether the daemon should be sent calls, which it tells gRPC's health service. Thread-safe.
class Readiness {
 public:
  // The arguments must outlive it.
  Readiness(Core& core, grpc::HealthCheckServiceInterface& health);

  // UNAVAILABLE, with the reason, while it is not ready.
  absl::Status Check() const;
  // It is never ready again.
  void Drain();
  // For a store in PostgreSQL: finds whether the database answers, and has the open streams learn
  // of what other daemons have done. One thread should call it a few times a second.
  void Poll();

 private:
  void Tell() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Core& core_;
  grpc::HealthCheckServiceInterface& health_;
  mutable absl::Mutex mutex_;
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status store_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_READINESS_H_
