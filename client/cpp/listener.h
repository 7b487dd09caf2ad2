#ifndef EARWITNESS_CLIENT_CPP_LISTENER_H_
#define EARWITNESS_CLIENT_CPP_LISTENER_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/client.h"
#include "client/cpp/container_splitter.h"

namespace earwitness {

// A `Listen` stream that outlives its connections. It keeps what the daemon has not yet made
// durable, and sends that again after a drop, so nothing is lost or doubled. Call it from one
// thread. Destroying it before `Finish` drops the connection.
class Listener {
 public:
  struct Options {
    // An empty `stream_id` becomes a random one, and an absent `start_time` now.
    v1::ListenStart start;
    // How much audio is kept. `Send` waits while this much is still to be sent.
    absl::Duration buffer = absl::Minutes(10);
    // For a microphone, which cannot wait: while the daemon is away, a full buffer drops its
    // oldest audio, and reconnection goes on until `Finish`.
    bool live = false;
    // Otherwise, and after `Finish`, how long the daemon may be away.
    absl::Duration patience = absl::Seconds(30);
    // Treat a daemon that was never reached as away. Otherwise that is an error.
    bool wait_for_daemon = false;
    // Both run on the listener's threads, one at a time, and must not call the listener. Each
    // record is reported once, though the daemon repeats some on a new connection.
    std::function<void(const v1::ListenResponse&)> on_response;
    // Told, in a sentence, of a lost connection, a new one, and dropped audio.
    std::function<void(const std::string&)> on_notice;
  };

  Listener(Client client, Options options);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // Queues audio or another event, and fails once the stream has. Give `resume` wherever a
  // connection could begin: for PCM and bare packets, that is every chunk, with its offset.
  absl::Status Send(v1::ListenRequest request, std::optional<ResumePoint> resume = std::nullopt);

  // Ends the stream and waits until all of it is stored. Call it once.
  absl::StatusOr<v1::ListenProgress> Finish();

 private:
  struct Entry {
    v1::ListenRequest request;
    std::optional<ResumePoint> resume;
    absl::Time queued;
    size_t bytes = 0;
  };

  void Run();
  absl::Status RunConnection();
  void WriteEntries(ListenCall& call);
  void ReadResponses(ListenCall& call);
  void Notify(const std::string& notice) const;
  bool Full() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropDurable() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Client client_;
  const Options options_;

  absl::Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // How many of `entries_` the current connection has sent.
  size_t sent_ ABSL_GUARDED_BY(mutex_) = 0;
  // The offsets of the last resume points to leave the buffer and to enter it.
  absl::Duration oldest_ ABSL_GUARDED_BY(mutex_);
  absl::Duration newest_ ABSL_GUARDED_BY(mutex_);
  bool any_queued_ ABSL_GUARDED_BY(mutex_) = false;
  v1::ListenProgress progress_ ABSL_GUARDED_BY(mutex_);
  // The current connection, and whether it has had a reply, and has ended.
  ListenCall* call_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool accepted_ ABSL_GUARDED_BY(mutex_) = false;
  bool call_ended_ ABSL_GUARDED_BY(mutex_) = false;
  // Since when the daemon has been away, if it is.
  std::optional<absl::Time> away_since_ ABSL_GUARDED_BY(mutex_);
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  bool all_sent_ ABSL_GUARDED_BY(mutex_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> result_ ABSL_GUARDED_BY(mutex_);

  // The ids of the latest records, for whichever thread reads the current connection.
  std::deque<std::string> reported_;

  std::thread thread_;
};

// Streams all of `source` through a `Listener`, and returns the last progress. If `stopped` then
// says that the source was ended on purpose, a page or block that it cut in two is left out.
absl::StatusOr<v1::ListenProgress> StreamAudio(const Client& client, Listener::Options options,
                                               AudioSource& source,
                                               const std::function<bool()>& stopped = nullptr);

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_LISTENER_H_
