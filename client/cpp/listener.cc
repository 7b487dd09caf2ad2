#include "client/cpp/listener.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cpp/digest.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// Bounds the buffer whatever the bit rate, as for WebM that carries video too.
constexpr size_t kMaxBufferBytes = 64 << 20;
constexpr size_t kMaxChunkBytes = 64 << 10;
// Far more than lie between a resume point and the durable offset.
constexpr size_t kRememberedRecords = 256;
constexpr absl::Duration kFirstPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(2);

Listener::Options WithDefaults(Listener::Options options) {
  if (options.start.stream_id().empty()) options.start.set_stream_id(RandomId());
  if (!options.start.has_start_time()) *options.start.mutable_start_time() = ToProto(absl::Now());
  return options;
}

// DEADLINE_EXCEEDED is how the daemon closes a stream that has been idle.
bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status);
}

// Calls `send` for each message that `bytes` needs, until one fails.
bool InChunks(std::string_view bytes, const std::function<bool(v1::ListenRequest)>& send) {
  for (size_t at = 0; at < bytes.size(); at += kMaxChunkBytes) {
    v1::ListenRequest request;
    request.mutable_audio()->set_data(bytes.substr(at, kMaxChunkBytes));
    if (!send(std::move(request))) return false;
  }
  return true;
}

}  // namespace

Listener::Listener(Client client, Options options)
    : client_(std::move(client)), options_(WithDefaults(std::move(options))) {
  thread_ = std::thread(&Listener::Run, this);
}

Listener::~Listener() {
  {
    const absl::MutexLock lock(mutex_);
    cancelled_ = true;
    if (call_ != nullptr) call_->Cancel();
  }
  thread_.join();
}

absl::Status Listener::Send(v1::ListenRequest request, std::optional<ResumePoint> resume) {
  const absl::MutexLock lock(mutex_);
  if (!std::exchange(any_queued_, true)) {
    if (!resume) resume = ResumePoint{FromProto(options_.start.offset())};
    oldest_ = resume->offset;
  }
  while (!result_ && Full()) {
    // The age tells a microphone from a pipe that runs ahead of real time, and can wait.
    const bool stale = options_.live && away_since_ && call_ == nullptr &&
                       absl::Now() - entries_.front().queued > options_.buffer / 2;
    if (sent_ > 0 || stale) {
      DropOldest();
    } else {
      const auto moved = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return result_ || sent_ > 0; };
      mutex_.AwaitWithTimeout(absl::Condition(&moved), kFirstPause);
    }
  }
  if (result_) return *result_;
  if (resume) newest_ = resume->offset;
  const size_t bytes = request.ByteSizeLong();
  bytes_ += bytes;
  entries_.push_back({std::move(request), std::move(resume), absl::Now(), bytes});
  return absl::OkStatus();
}

absl::StatusOr<v1::ListenProgress> Listener::Finish() {
  const absl::MutexLock lock(mutex_);
  finishing_ = true;
  const auto ended = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return result_.has_value(); };
  mutex_.Await(absl::Condition(&ended));
  RETURN_IF_ERROR(result_.value_or(absl::OkStatus()));
  return progress_;
}

bool Listener::Full() const {
  return !entries_.empty() && (bytes_ > kMaxBufferBytes || newest_ - oldest_ > options_.buffer);
}

void Listener::DropOldest() {
  const Entry& entry = entries_.front();
  if (entry.resume) oldest_ = entry.resume->offset;
  bytes_ -= entry.bytes;
  entries_.pop_front();
  if (sent_ > 0) --sent_;
}

void Listener::DropDurable() {
  const absl::Duration durable = FromProto(progress_.durable_offset());
  size_t keep_from = 0;
  for (size_t i = 0; i < sent_; ++i) {
    const Entry& entry = entries_[i];
    if (entry.resume && entry.resume->offset > durable) break;
    if (entry.resume) keep_from = i;
    // A transcript may come before its audio.
    if (FromProto(entry.request.transcript().end_offset()) > durable) break;
  }
  for (; keep_from > 0; --keep_from) DropOldest();
}

void Listener::Notify(const std::string& notice) const {
  if (options_.on_notice) options_.on_notice(notice);
}

void Listener::Run() {
  bool reached = options_.wait_for_daemon;
  absl::Duration pause = kFirstPause;
  const size_t others = client_.route_count() - 1;
  // The routes that are left to try at once, and the connections that may yet come back.
  size_t untried = others;
  size_t abandoned = 0;
  bool told_away = false;
  while (true) {
    const absl::Time began = absl::Now();
    const absl::Status status = RunConnection();
    if (absl::Now() - began > kLongestPause) pause = kFirstPause;
    bool first_failure = false;
    {
      const absl::MutexLock lock(mutex_);
      reached = reached || accepted_;
      if (accepted_) {
        untried = others;
        told_away = false;
      }
      if (absl::IsUnavailable(status)) abandoned = others;
      // A frozen daemon that wakes may open a connection that was given up, and so take the stream.
      const bool usurped = absl::IsAborted(status) && abandoned > 0;
      if (!cancelled_ && (usurped || (absl::IsUnavailable(status) && untried > 0))) {
        --(usurped ? abandoned : untried);
        if (accepted_) away_since_ = absl::Now();
        continue;
      }
      untried = others;
      first_failure = !std::exchange(told_away, true);
      const absl::Time since = away_since_.emplace(away_since_.value_or(absl::Now()));
      const bool endless = options_.live && !finishing_;
      // A microphone also waits out an overloaded daemon, once it has been let in.
      const bool retry = MayPass(status) || (endless && absl::IsResourceExhausted(status));
      if (!retry || !reached || cancelled_ ||
          (!endless && absl::Now() - since > options_.patience)) {
        result_ = status;
        return;
      }
    }
    if (first_failure) Notify(absl::StrCat("not connected, and trying again: ", status.message()));
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(absl::Condition(&cancelled_), pause);
    pause = std::min(2 * pause, kLongestPause);
  }
}

absl::Status Listener::RunConnection() {
  ResumePoint from{FromProto(options_.start.offset())};
  const std::unique_ptr<ListenCall> call = client_.ListenIn(options_.start.space());
  {
    const absl::MutexLock lock(mutex_);
    accepted_ = call_ended_ = all_sent_ = false;
    const auto can_start = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
      return !any_queued_ || finishing_ || cancelled_ ||
             std::ranges::any_of(entries_, [](const Entry& e) { return e.resume.has_value(); });
    };
    while (!mutex_.AwaitWithTimeout(absl::Condition(&can_start), kFirstPause)) {
      while (!entries_.empty() && !entries_.front().resume) DropOldest();
    }
    if (cancelled_) return absl::CancelledError("the listener was destroyed");
    while (!entries_.empty() && !entries_.front().resume) DropOldest();
    if (any_queued_ && entries_.empty()) {
      return absl::DataLossError("the connection dropped, and the audio cannot be resumed");
    }
    if (any_queued_) from = entries_.front().resume.value_or(from);
    call_ = call.get();
  }
  v1::ListenRequest start;
  *start.mutable_start() = options_.start;
  *start.mutable_start()->mutable_offset() = ToProto(from.offset);
  v1::ListenResponse first;
  absl::Status verdict;
  if (call->Write(start) && call->Read(first)) {
    const absl::Duration lost = from.offset - FromProto(first.progress().durable_offset());
    bool was_away = false;
    {
      const absl::MutexLock lock(mutex_);
      accepted_ = true;
      was_away = std::exchange(away_since_, std::nullopt).has_value();
      progress_ = first.progress();
    }
    if (was_away && lost > absl::ZeroDuration()) {
      const std::string what =
          absl::StrFormat("%.1f s of audio did not fit in the buffer", absl::ToDoubleSeconds(lost));
      if (options_.live) {
        Notify(absl::StrCat("connected again; ", what));
      } else {
        verdict = absl::DataLossError(absl::StrCat("the connection dropped, and ", what));
        call->Cancel();
      }
    } else if (was_away) {
      Notify("connected again; nothing was lost");
    }
    if (options_.on_response) options_.on_response(first);
    std::thread reader(&Listener::ReadResponses, this, std::ref(*call));
    if (InChunks(from.header ? std::string_view(*from.header) : "",
                 [&](const v1::ListenRequest& request) { return call->Write(request); })) {
      WriteEntries(*call);
    }
    reader.join();
  }
  verdict.Update(call->Finish());
  const absl::MutexLock lock(mutex_);
  call_ = nullptr;
  sent_ = 0;
  if (verdict.ok() && !all_sent_) return absl::UnavailableError("the daemon closed the stream");
  return verdict;
}

void Listener::WriteEntries(ListenCall& call) {
  const auto has_work = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    return call_ended_ || finishing_ || sent_ < entries_.size();
  };
  while (true) {
    v1::ListenRequest request;
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&has_work));
      if (call_ended_) return;
      all_sent_ = sent_ == entries_.size();
      if (all_sent_) break;
      request = entries_[sent_++].request;
    }
    if (!call.Write(request)) return;
  }
  call.WritesDone();
}

void Listener::ReadResponses(ListenCall& call) {
  for (v1::ListenResponse response; call.Read(response);) {
    if (response.has_stored()) {
      const std::string& id = response.stored().record().id();
      if (std::ranges::find(reported_, id) != reported_.end()) continue;
      reported_.push_back(id);
      if (reported_.size() > kRememberedRecords) reported_.pop_front();
    }
    if (response.has_progress()) {
      const absl::MutexLock lock(mutex_);
      progress_ = response.progress();
      DropDurable();
    }
    if (options_.on_response) options_.on_response(response);
  }
  const absl::MutexLock lock(mutex_);
  call_ended_ = true;
}

absl::StatusOr<v1::ListenProgress> StreamAudio(const Client& client, Listener::Options options,
                                               AudioSource& source,
                                               const std::function<bool()>& stopped) {
  options.start.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  Listener listener(client, std::move(options));
  ContainerSplitter splitter;
  absl::Status status;
  const auto send = [&](std::string_view bytes, std::optional<ResumePoint> resume) {
    return InChunks(bytes, [&](v1::ListenRequest request) {
      status = listener.Send(std::move(request), std::exchange(resume, std::nullopt));
      return status.ok();
    });
  };
  while (true) {
    const absl::StatusOr<std::string> bytes = source.Read();
    if (!bytes.ok()) {
      // What came before the fault is still worth storing.
      listener.Finish().IgnoreError();
      return bytes.status();
    }
    if (bytes->empty()) break;
    for (const ContainerPiece& piece : splitter.Push(*bytes)) {
      if (!send(piece.bytes, piece.resume)) return status;
    }
  }
  if (!(stopped && stopped()) && !send(splitter.rest(), std::nullopt)) return status;
  return listener.Finish();
}

}  // namespace earwitness
