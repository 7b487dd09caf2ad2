#include "server/rpc/listen_call.h"

#include <deque>
#include <optional>

#include "absl/strings/str_cat.h"
#include "proto/support/record_limits.h"
#include "server/access/tokens.h"
#include "server/rpc/call.h"
#include "storage/cluster/cluster.h"
#include "storage/cluster/presences.h"

namespace earwitness {
namespace {

constexpr std::string_view kMethod = "Listen";
// Reading stops while this much waits, and gRPC's flow control then holds the client back.
constexpr size_t kInboxBytes = 128 << 10;
constexpr size_t kInboxMessages = 256;
// Hearing stops while this many replies wait for a client that does not read.
constexpr size_t kOutboxMessages = 256;
// After this long a stream gives its worker to the next in line.
constexpr absl::Duration kTimeSlice = absl::Milliseconds(20);
// A client that sends no silence has stopped talking once it has sent nothing for this long.
constexpr absl::Duration kStallTime = absl::Seconds(1);
constexpr absl::Duration kStartTimeout = absl::Seconds(10);

absl::Duration Now() { return SystemClocks().Steady(); }

// gRPC's reactions move messages in and out of two queues, and never block. One task at a time, on
// an ingest worker, hears what is in the inbox. `Advance` starts whatever can go next.
class ListenCall : public grpc::ServerBidiReactor<v1::ListenRequest, v1::ListenResponse>,
                   public OpenStream,
                   public std::enable_shared_from_this<ListenCall> {
 public:
  ListenCall(Core& core, grpc::CallbackServerContext& context) : core_(core), context_(context) {}

  void Begin() {
    const absl::Status refreshed = Refresh(core_.store, "").status();
    const absl::MutexLock lock(mutex_);
    core_.streams.Add(shared_from_this());
    // After `Add`, so that a revocation reaches either this check or `OnRevoked`.
    absl::StatusOr<Caller> caller = refreshed.ok() ? Identify(core_, context_) : refreshed;
    if (caller.ok()) {
      caller_ = *std::move(caller);
    } else {
      outcome_ = caller.status();
    }
    Advance();
  }

  void OnReadDone(bool ok) override {
    const absl::MutexLock lock(mutex_);
    reading_ = false;
    active_at_ = Now();
    if (!ok && context_.IsCancelled()) {
      Abort(absl::CancelledError("the client has gone"));
    } else if (!ok) {
      half_closed_ = true;
    } else if (const absl::Status status = Take(); !status.ok() && !outcome_) {
      outcome_ = status;
    }
    Advance();
  }

  void OnWriteDone(bool ok) override {
    const absl::MutexLock lock(mutex_);
    writing_ = false;
    active_at_ = Now();
    if (!ok) Abort(absl::CancelledError("the client has gone"));
    Advance();
  }

  void OnCancel() override {
    const absl::MutexLock lock(mutex_);
    Abort(absl::CancelledError("the client has gone"));
    Advance();
  }

  void OnDone() override {
    const std::shared_ptr<ListenCall> self = shared_from_this();
    core_.streams.Remove(this);
  }

  void OnShutdown() override {
    const absl::MutexLock lock(mutex_);
    Drain(absl::UnavailableError("the daemon is stopping; resume from the durable offset"));
  }

  void OnRevoked(uint64_t token_id) override {
    const absl::MutexLock lock(mutex_);
    if (caller_.token_id() != token_id) return;
    Abort(StreamTokenEnded());
    Advance();
  }

  void OnForgotten(std::string_view space) override {
    const absl::MutexLock lock(mutex_);
    if (space != space_ || outbox_.empty()) return;
    const absl::StatusOr<SpaceView> view = core_.store.Read(space);
    // A transcript has no record id, so all those that wait must go.
    std::erase_if(outbox_, [&](const v1::ListenResponse& reply) {
      if (!reply.has_stored()) return reply.has_transcript();
      return !view.ok() || (*view)->Find(ParseId(reply.stored().record().id())) == kNoRow;
    });
    Advance();
  }

  void OnPoll(const absl::Status& polled) override {
    std::string space;
    Moment before;
    {
      const absl::MutexLock lock(mutex_);
      if (finished_ || outcome_ || !polled.ok()) return;
      if (!StillAdmitted(core_.store, caller_)) {
        Abort(StreamTokenEnded());
        return Advance();
      }
      if (outbox_.empty()) return;
      space = space_;
      before = moment_;
    }
    // Its client is slow to read, so what waits may have been forgotten on another daemon.
    const absl::StatusOr<Moment> now = Refresh(core_.store, space);
    if (!now.ok() || !now->ForgotSince(before)) return;
    OnForgotten(space);
    const absl::MutexLock lock(mutex_);
    moment_ = *now;
  }

  void OnTick(absl::Duration now) override {
    const absl::MutexLock lock(mutex_);
    const absl::Duration limit =
        slot_ ? core_.settings.idle_timeout : std::min(kStartTimeout, core_.settings.idle_timeout);
    if (!finished_ && caller_.ExpiredBy(core_.store.Now())) {
      Abort(StreamTokenEnded());
      Advance();
    }
    if (finished_ || working_) return;
    if (may_stall_ && !outcome_ && !HasWork() && now - active_at_ >= kStallTime) {
      may_stall_ = false;
      stream_->Stall();
      unfinished_ = true;
      Advance();
    }
    if (now - active_at_ < limit) return;
    if (writing_) {
      // No status can reach a client that does not read.
      context_.TryCancel();
    } else {
      Drain(absl::DeadlineExceededError(absl::StrCat(
          "the stream was silent for ", absl::FormatDuration(limit), "; resume it to go on")));
    }
  }

  std::optional<std::string> DeviceIn(std::string_view space) override {
    const absl::MutexLock lock(mutex_);
    return slot_ && space == space_ ? std::optional(device_) : std::nullopt;
  }

 private:
  // Queues the message just read.
  absl::Status Take() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (outcome_ || drained_for_) return absl::OkStatus();
    if (!slot_) {
      if (!incoming_.has_start()) return NoStart();
      RETURN_IF_ERROR(Admit(core_, caller_, kMethod, incoming_.start().space()));
      RETURN_IF_ERROR(caller_.AuthorizeRevival(incoming_.start().include_forgotten()));
      ASSIGN_OR_RETURN(slot_, core_.stream_quota.Acquire(incoming_.start().space()));
      space_ = incoming_.start().space();
      device_ = incoming_.start().device().substr(0, kMaxIdBytes);
    }
    may_stall_ |= incoming_.has_audio();
    inbox_bytes_ += incoming_.ByteSizeLong();
    inbox_.push_back(std::exchange(incoming_, {}));
    return absl::OkStatus();
  }

  static absl::Status NoStart() {
    return absl::InvalidArgumentError("a stream's first message must be `start`");
  }

  // Ends the call once what has arrived is heard.
  void Drain(absl::Status reason) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!half_closed_ && !drained_for_) drained_for_ = std::move(reason);
    Advance();
  }

  // Ends the call as soon as it can, and sends nothing more.
  void Abort(absl::Status reason) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!outcome_ || outcome_->ok()) outcome_ = std::move(reason);
    aborted_ = true;
    outbox_.clear();
  }

  bool InputOver() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return half_closed_ || drained_for_.has_value();
  }
  bool HasWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return unfinished_ || !inbox_.empty() || InputOver();
  }
  bool CanWork() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !outcome_ && HasWork() && outbox_.size() < kOutboxMessages;
  }

  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (finished_) return;
    if (InputOver() && !slot_ && !outcome_) outcome_ = drained_for_.value_or(NoStart());
    if (!writing_ && !outbox_.empty()) {
      outgoing_ = std::move(outbox_.front());
      outbox_.pop_front();
      writing_ = true;
      StartWrite(&outgoing_);
    }
    if (outcome_) {
      if (working_ || writing_) return;
      finished_ = true;
      stream_.reset();
      slot_.reset();
      Finish(Conclude(core_, kMethod, started_, *outcome_));
      return;
    }
    if (!reading_ && !InputOver() && inbox_bytes_ < kInboxBytes && inbox_.size() < kInboxMessages) {
      reading_ = true;
      StartRead(&incoming_);
    }
    if (!working_ && CanWork()) {
      working_ = true;
      core_.ingest_workers.Submit(space_, [self = shared_from_this()] { self->Work(); });
    }
  }

  void Work() {
    const absl::Duration deadline = Now() + kTimeSlice;
    const absl::MutexLock lock(mutex_);
    while (CanWork() && Now() < deadline) {
      Step();
      Advance();
    }
    working_ = false;
    active_at_ = Now();
    Advance();
  }

  // Gives the stream its next message if it is ready for one, and has it work, without the lock.
  void Step() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::optional<v1::ListenRequest> request;
    if (!unfinished_ && !inbox_.empty()) {
      request = std::move(inbox_.front());
      inbox_.pop_front();
      inbox_bytes_ -= request->ByteSizeLong();
    } else if (!unfinished_) {
      closing_ = true;
      drained_for_ ? stream_->Drain() : stream_->Finish();
    }
    std::vector<v1::ListenResponse> replies;
    mutex_.unlock();
    absl::StatusOr<bool> more = Hear(request, replies);
    const absl::StatusOr<std::optional<Moment>> checked = DropForgotten(replies);
    mutex_.lock();
    if (!checked.ok()) {
      more = checked.status();
      replies.clear();
    } else if (*checked && outbox_.empty()) {
      moment_ = **checked;
    }
    for (v1::ListenResponse& reply : replies) {
      if (!aborted_) outbox_.push_back(Redacted(std::move(reply)));
    }
    unfinished_ = more.value_or(false);
    if (outcome_) return;
    if (!more.ok()) {
      outcome_ = more.status();
    } else if (closing_ && !unfinished_) {
      outcome_ = drained_for_.value_or(absl::OkStatus());
    }
  }

  absl::StatusOr<bool> Hear(const std::optional<v1::ListenRequest>& request,
                            std::vector<v1::ListenResponse>& replies) {
    if (!stream_) {
      RETURN_IF_ERROR(Refresh(core_.store, request->start().space()).status());
      ASSIGN_OR_RETURN(stream_, core_.ingest.Open(request->start(), caller_.visibility()));
    } else if (request) {
      RETURN_IF_ERROR(stream_->Accept(*request));
    }
    return stream_->Step(replies);
  }

  // In a cluster, takes out the records that another daemon has forgotten since they were read.
  // Returns the moment at which it looked, if it had to.
  absl::StatusOr<std::optional<Moment>> DropForgotten(std::vector<v1::ListenResponse>& replies) {
    if (core_.store.cluster() == nullptr ||
        std::ranges::none_of(replies, &v1::ListenResponse::has_stored)) {
      return std::nullopt;
    }
    ASSIGN_OR_RETURN(const Moment now, Refresh(core_.store, space_));
    if (!StillAdmitted(core_.store, caller_)) return StreamTokenEnded();
    ASSIGN_OR_RETURN(const SpaceView view, core_.store.Read(space_));
    std::erase_if(replies, [&](const v1::ListenResponse& reply) {
      return reply.has_stored() && view->Find(ParseId(reply.stored().record().id())) == kNoRow;
    });
    return now;
  }

  v1::ListenResponse Redacted(v1::ListenResponse reply) const {
    if (reply.has_stored()) caller_.Redact(*reply.mutable_stored()->mutable_record());
    if (reply.has_transcript() &&
        (!caller_.Has(v1::SCOPE_READ) || caller_.visibility().only_voice)) {
      reply.mutable_transcript()->clear_speaker();
    }
    return reply;
  }

  Core& core_;
  grpc::CallbackServerContext& context_;  // Until `finished_`.
  const absl::Duration started_ = Now();
  Caller caller_;                         // Set by `Begin`.
  std::unique_ptr<ListenStream> stream_;  // The task's, while `working_`.
  v1::ListenRequest incoming_;            // gRPC's, while `reading_`.
  v1::ListenResponse outgoing_;           // gRPC's, while `writing_`.

  absl::Mutex mutex_;
  std::string space_;  // Set before the first task.
  std::string device_ ABSL_GUARDED_BY(mutex_);
  Quota::Slot slot_ ABSL_GUARDED_BY(mutex_);  // Held from `start` on.
  std::deque<v1::ListenRequest> inbox_ ABSL_GUARDED_BY(mutex_);
  size_t inbox_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<v1::ListenResponse> outbox_ ABSL_GUARDED_BY(mutex_);
  // In a cluster, when the oldest records in the outbox were last known to be there.
  Moment moment_ ABSL_GUARDED_BY(mutex_);
  absl::Duration active_at_ ABSL_GUARDED_BY(mutex_) = Now();
  bool reading_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool working_ ABSL_GUARDED_BY(mutex_) = false;
  // The stream has more to do with the messages that it has.
  bool unfinished_ ABSL_GUARDED_BY(mutex_) = false;
  // Audio has come since the stream was last told of a stall.
  bool may_stall_ ABSL_GUARDED_BY(mutex_) = false;

  // The stages of ending, in order. The input ends in one of the first two ways.
  bool half_closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> drained_for_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> outcome_ ABSL_GUARDED_BY(mutex_);
  bool aborted_ ABSL_GUARDED_BY(mutex_) = false;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

grpc::ServerBidiReactor<v1::ListenRequest, v1::ListenResponse>* StartListenCall(
    Core& core, grpc::CallbackServerContext& context) {
  const auto call = std::make_shared<ListenCall>(core, context);
  call->Begin();
  return call.get();
}

absl::StatusOr<std::vector<std::string>> ConnectedDevices(Core& core, std::string_view space) {
  std::vector<std::string> devices = core.streams.DevicesIn(space);
  Cluster* cluster = core.store.cluster();
  if (cluster == nullptr) return devices;
  const absl::StatusOr<std::shared_ptr<Space>> found = core.store.Find(space);
  if (absl::IsNotFound(found.status())) return devices;
  RETURN_IF_ERROR(found.status());
  ASSIGN_OR_RETURN(const auto others, cluster->presences().OfOthers((*found)->head().id()));
  for (const stored::Presence& other : others) {
    if (other.has_device()) devices.push_back(other.device());
  }
  return devices;
}

}  // namespace earwitness
