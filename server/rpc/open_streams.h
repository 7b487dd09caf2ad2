#ifndef EARWITNESS_SERVER_RPC_OPEN_STREAMS_H_
#define EARWITNESS_SERVER_RPC_OPEN_STREAMS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace earwitness {

// A streaming call, as the rest of the daemon may act on it. Thread-safe; each method may come
// after the call has ended, and then does nothing.
class OpenStream {
 public:
  virtual ~OpenStream() = default;

  // The daemon is stopping: finish what is in flight, and end.
  virtual void OnShutdown() = 0;
  virtual void OnRevoked(uint64_t token_id) = 0;
  // Something in `space` was forgotten: what waits to be sent must not show it.
  virtual void OnForgotten(std::string_view space) = 0;
  // Ends the call if its client has been silent or stuck for too long, or its token has expired.
  // `now` is the steady clock's.
  virtual void OnTick(absl::Duration now) = 0;
  // In a cluster: the space that each poll of the database should refresh, if any; and the outcome
  // of that poll, after which its token may be gone.
  virtual std::optional<std::string> Follows() { return std::nullopt; }
  virtual void OnPoll(const absl::Status& polled) = 0;
  // The device that it is hearing for `space`, if any.
  virtual std::optional<std::string> DeviceIn(std::string_view /*space*/) { return std::nullopt; }
};

// How a stream ends when its token is revoked or expires.
inline absl::Status StreamTokenEnded() {
  return absl::UnauthenticatedError("the stream's token is no longer valid");
}

// Keeps the streaming calls alive, and reaches them. Thread-safe.
class OpenStreams {
 public:
  void Add(std::shared_ptr<OpenStream> stream) {
    const absl::MutexLock lock(mutex_);
    streams_.insert(std::move(stream));
  }

  void Remove(const OpenStream* stream) {
    const absl::MutexLock lock(mutex_);
    streams_.erase(stream);
  }

  void ForEach(absl::FunctionRef<void(OpenStream&)> visit) {
    std::vector<std::shared_ptr<OpenStream>> streams;
    {
      const absl::MutexLock lock(mutex_);
      streams.assign(streams_.begin(), streams_.end());
    }
    for (const auto& stream : streams) visit(*stream);
  }

  std::vector<std::string> DevicesIn(std::string_view space) {
    std::vector<std::string> devices;
    ForEach([&](OpenStream& stream) {
      if (auto device = stream.DeviceIn(space)) devices.push_back(*std::move(device));
    });
    return devices;
  }

  void OnForgotten(std::string_view space) {
    ForEach([&](OpenStream& stream) { stream.OnForgotten(space); });
  }
  // 0 reaches the streams that have no token.
  void OnRevoked(uint64_t token_id) {
    ForEach([&](OpenStream& stream) { stream.OnRevoked(token_id); });
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_set<std::shared_ptr<OpenStream>> streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_OPEN_STREAMS_H_
