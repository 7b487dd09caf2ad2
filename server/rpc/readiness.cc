#include "server/rpc/readiness.h"

#include <grpcpp/health_check_service_interface.h>
#include <spdlog/spdlog.h>

#include "absl/container/btree_set.h"
#include "absl/strings/str_cat.h"
#include "server/rpc/core.h"
#include "storage/cluster/cluster.h"

namespace earwitness {

Readiness::Readiness(Core& core, grpc::HealthCheckServiceInterface& health)
    : core_(core), health_(health) {
  const absl::MutexLock lock(mutex_);
  Tell();
}

absl::Status Readiness::Check() const {
  const absl::MutexLock lock(mutex_);
  if (draining_) return absl::UnavailableError("the daemon is stopping");
  return store_.ok() ? store_ : absl::UnavailableError(store_.message());
}

void Readiness::Drain() {
  const absl::MutexLock lock(mutex_);
  draining_ = true;
  Tell();
}

void Readiness::Tell() {
  const bool ready = !draining_ && store_.ok();
  health_.SetServingStatus("", ready);
  for (const char* name : {"Memory", "Speakers", "Admin"}) {
    health_.SetServingStatus(absl::StrCat("earwitness.v1.", name, "Service"), ready);
  }
}

void Readiness::Poll() {
  Cluster& cluster = *core_.store.cluster();
  absl::btree_set<std::string> followed;
  core_.streams.ForEach([&](OpenStream& stream) {
    if (auto space = stream.Follows()) followed.insert(*std::move(space));
  });
  const absl::Status status = cluster.Poll({followed.begin(), followed.end()});
  core_.streams.ForEach([&](OpenStream& stream) { stream.OnPoll(status); });

  const absl::MutexLock lock(mutex_);
  if (std::exchange(store_, status).ok() == status.ok()) return;
  Tell();
  if (status.ok()) return spdlog::info("ready: the database answers again");
  const std::string trouble = cluster.trouble();
  spdlog::error("not ready: {}{}{}", status.message(), trouble.empty() ? "" : ": ", trouble);
}

}  // namespace earwitness
