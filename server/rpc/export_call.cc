#include "server/rpc/export_call.h"

#include "absl/time/clock.h"
#include "server/access/tokens.h"
#include "server/records/export.h"
#include "storage/cluster/cluster.h"

namespace earwitness {
namespace {

class OpenExport : public OpenStream {
 public:
  OpenExport(Store& store, grpc::ServerContext& context, std::string space, Caller caller,
             absl::Duration patience)
      : store_(store),
        space_(std::move(space)),
        caller_(std::move(caller)),
        patience_(patience),
        context_(&context) {}

  void OnShutdown() override { CancelIf(true); }
  void OnRevoked(uint64_t token_id) override { CancelIf(token_id == caller_.token_id()); }
  void OnForgotten(std::string_view space) override { CancelIf(space == space_); }
  void OnPoll(const absl::Status& polled) override {
    CancelIf(polled.ok() && !StillAdmitted(store_, caller_));
  }
  void OnTick(absl::Duration now) override {
    CancelIf(now - absl::Seconds(active_at_s_.load()) > patience_ ||
             caller_.ExpiredBy(absl::Now()));
  }

  void Touch() { active_at_s_ = absl::ToDoubleSeconds(SystemClocks().Steady()); }
  // Call before the context ends.
  void Close() {
    const absl::MutexLock lock(mutex_);
    context_ = nullptr;
  }

 private:
  void CancelIf(bool cancel) {
    const absl::MutexLock lock(mutex_);
    if (cancel && context_ != nullptr) context_->TryCancel();
  }

  Store& store_;
  const std::string space_;
  const Caller caller_;
  const absl::Duration patience_;
  std::atomic<double> active_at_s_ = absl::ToDoubleSeconds(SystemClocks().Steady());

  absl::Mutex mutex_;
  grpc::ServerContext* context_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status StreamExport(Core& core, grpc::ServerContext& context, const Caller& caller,
                          const v1::ExportRequest& request,
                          grpc::ServerWriter<v1::ExportResponse>& writer) {
  ASSIGN_OR_RETURN(const Quota::Slot slot, core.stream_quota.Acquire(request.space()));
  ASSIGN_OR_RETURN(const Moment before, Refresh(core.store, request.space()));
  const auto open = std::make_shared<OpenExport>(core.store, context, request.space(), caller,
                                                 core.settings.idle_timeout);
  core.streams.Add(open);
  // In a cluster, each item waits for word that no other daemon has forgotten anything.
  absl::StatusOr<Moment> now = before;
  absl::Status status = Export(core.store, core.models, request, [&](v1::ExportItem item) {
    now = Refresh(core.store, request.space());
    if (!now.ok() || now->ForgotSince(before) || !StillAdmitted(core.store, caller)) return false;
    open->Touch();
    v1::ExportResponse response;
    *response.mutable_item() = std::move(item);
    return writer.Write(response);
  });
  open->Close();
  core.streams.Remove(open.get());
  RETURN_IF_ERROR(now.status());
  if (!absl::IsNotFound(status) || core.store.cluster() == nullptr) return status;
  ASSIGN_OR_RETURN(const Moment after, Refresh(core.store, request.space()));
  if (after.version == now->version) return status;
  return absl::UnavailableError("another daemon removed a record during the export; try again");
}

}  // namespace earwitness
