#include "server/rpc/watch_call.h"

#include <optional>
#include <utility>

#include "server/access/tokens.h"
#include "server/records/watch.h"
#include "storage/cluster/cluster.h"

namespace earwitness {
namespace {

// A space's sequence number is looked at this often, and its records only when that has moved.
constexpr absl::Duration kWatchInterval = absl::Milliseconds(100);
constexpr absl::Duration kHeartbeat = absl::Seconds(4);

class OpenWatch : public OpenStream {
 public:
  OpenWatch(Core& core, grpc::ServerContext& context, Caller caller, std::string space)
      : core_(core), caller_(std::move(caller)), space_(std::move(space)), context_(&context) {}

  void OnShutdown() override {
    End(absl::UnavailableError("the daemon is stopping; resume from the last cursor"));
  }
  void OnRevoked(uint64_t token_id) override {
    if (token_id == caller_.token_id()) End(StreamTokenEnded());
  }
  void OnForgotten(std::string_view /*space*/) override {}
  std::optional<std::string> Follows() override { return space_; }
  void OnPoll(const absl::Status& polled) override {
    if (!polled.ok()) {
      End(absl::UnavailableError("the daemon has lost its database; resume from the last cursor"));
    } else if (!StillAdmitted(core_.store, caller_)) {
      End(StreamTokenEnded());
    }
  }
  void OnTick(absl::Duration now) override {
    if (caller_.ExpiredBy(core_.store.Now())) End(StreamTokenEnded());
    const absl::MutexLock lock(mutex_);
    // No status can reach a client that does not read.
    if (context_ != nullptr && now - sent_at_ > kHeartbeat + core_.settings.idle_timeout) {
      context_->TryCancel();
    }
  }

  absl::Status Run(const grpc::ServerContext& context, const v1::WatchRequest& request,
                   grpc::ServerWriter<v1::WatchResponse>& writer) {
    // A revocation may have come before this was among the open streams.
    RETURN_IF_ERROR(Identify(core_, context).status());
    std::string cursor = request.cursor();
    std::optional<Version> seen;
    absl::Duration due;
    while (!context.IsCancelled()) {
      News news;
      news.message.set_cursor(cursor);
      if (const Version version = VersionOf(request.space()); version != seen) {
        ASSIGN_OR_RETURN(const Moment before, Refresh(core_.store, space_));
        ASSIGN_OR_RETURN(news, Look(request, cursor));
        if (!news.message.records().empty()) {
          // Another daemon may have forgotten them, or revoked the token, while this one looked.
          ASSIGN_OR_RETURN(const Moment after, Refresh(core_.store, space_));
          if (!StillAdmitted(core_.store, caller_)) return StreamTokenEnded();
          if (after.ForgotSince(before)) continue;
        }
        if (!news.more) seen = version;
        cursor = news.message.cursor();
      }
      const absl::Duration now = SystemClocks().Steady();
      if (!news.message.records().empty() || news.message.forgotten() || now >= due) {
        if (!writer.Write(news.message)) break;
        due = now + kHeartbeat;
        const absl::MutexLock lock(mutex_);
        sent_at_ = SystemClocks().Steady();
      }
      RETURN_IF_ERROR(Wait(news.more ? absl::ZeroDuration() : kWatchInterval));
    }
    return absl::CancelledError("the client has gone");
  }

  // Call before the context ends.
  void Close() {
    const absl::MutexLock lock(mutex_);
    context_ = nullptr;
  }

 private:
  // A space's id and sequence number; zeros while it does not exist.
  using Version = std::pair<uint64_t, uint64_t>;

  Version VersionOf(std::string_view name) const {
    const absl::StatusOr<std::shared_ptr<Space>> space = core_.store.Find(name);
    if (!space.ok()) return {};
    const stored::Head head = (*space)->head();
    return {head.id(), head.sequence()};
  }

  absl::StatusOr<News> Look(const v1::WatchRequest& request, const std::string& cursor) const {
    ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(request.space()));
    const RecordReader reader(view, caller_.visibility().For(*view, request.asker()));
    return NewsSince(reader, request.filter(), cursor, core_.store.NewId());
  }

  void End(const absl::Status& reason) {
    const absl::MutexLock lock(mutex_);
    outcome_.Update(reason);
  }

  absl::Status Wait(absl::Duration time) {
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(
        absl::Condition(+[](absl::Status* outcome) { return !outcome->ok(); }, &outcome_), time);
    return outcome_;
  }

  Core& core_;
  const Caller caller_;
  const std::string space_;

  absl::Mutex mutex_;
  grpc::ServerContext* context_ ABSL_GUARDED_BY(mutex_);
  absl::Duration sent_at_ ABSL_GUARDED_BY(mutex_) = SystemClocks().Steady();
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status StreamWatch(Core& core, grpc::ServerContext& context, const Caller& caller,
                         const v1::WatchRequest& request,
                         grpc::ServerWriter<v1::WatchResponse>& writer) {
  RETURN_IF_ERROR(CheckSpaceName(request.space()));
  ASSIGN_OR_RETURN(const Quota::Slot slot, core.watch_quota.Acquire(request.space()));
  const auto open = std::make_shared<OpenWatch>(core, context, caller, request.space());
  core.streams.Add(open);
  if (core.stopping) open->OnShutdown();
  absl::Status status = open->Run(context, request, writer);
  open->Close();
  core.streams.Remove(open.get());
  return status;
}

}  // namespace earwitness
