#include "server/http/listener.h"

#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "storage/age_clock.h"

namespace earwitness::http {
namespace {

constexpr int kReadTimeoutSeconds = 20;
constexpr int kWriteTimeoutSeconds = 30;
constexpr int kPollMs = 200;
// How long a connection that is ending has to take its last bytes.
constexpr absl::Duration kLinger = absl::Seconds(1);

bool HasInput(socket_t socket, int wait_ms) {
  pollfd wanted{.fd = socket, .events = POLLIN};
  return poll(&wanted, 1, wait_ms) > 0;
}

// Closing a socket with unread input resets it, which can cost the client the last reply.
void Linger(socket_t socket) {
  ::shutdown(socket, SHUT_WR);
  std::array<char, 16384> unread;
  for (const absl::Duration end = SystemClocks().Steady() + kLinger;
       SystemClocks().Steady() < end;) {
    if (HasInput(socket, kPollMs) && recv(socket, unread.data(), unread.size(), 0) <= 0) return;
  }
}

// Lets one thread read a connection while another writes, which a TLS session does not allow: they
// take turns, and the reader waits for input outside its turn. A second reader fails at once.
class DuplexStream final : public httplib::Stream {
 public:
  explicit DuplexStream(httplib::Stream& inner) : inner_(inner) {}

  ssize_t read(char* data, size_t size) override {
    const std::unique_lock reader(reader_, std::try_to_lock);
    if (!reader) return -1;
    if (!wait_readable()) {
      error_ = httplib::Error::Timeout;
      return -1;
    }
    const absl::MutexLock lock(turn_);
    const ssize_t count = inner_.read(data, size);
    error_ = inner_.get_error();
    return count;
  }
  ssize_t write(const char* data, size_t size) override {
    const absl::MutexLock lock(turn_);
    return inner_.write(data, size);
  }
  bool is_readable() const override {
    const absl::MutexLock lock(turn_);
    return inner_.is_readable();
  }
  bool wait_readable() const override {
    // A write may move input from the socket into the TLS session, so both are looked at again.
    for (int waited_ms = 0; waited_ms < timeout_s_ * 1000; waited_ms += kPollMs) {
      if (is_readable() || HasInput(socket(), kPollMs)) return true;
    }
    return false;
  }
  bool wait_writable() const override {
    const absl::MutexLock lock(turn_);
    return inner_.wait_writable();
  }
  void set_read_timeout(time_t seconds, time_t /*microseconds*/) override { timeout_s_ = seconds; }

  void get_remote_ip_and_port(std::string& ip, int& port) const override {
    inner_.get_remote_ip_and_port(ip, port);
  }
  void get_local_ip_and_port(std::string& ip, int& port) const override {
    inner_.get_local_ip_and_port(ip, port);
  }
  socket_t socket() const override { return inner_.socket(); }
  time_t duration() const override { return inner_.duration(); }

 private:
  httplib::Stream& inner_;
  std::atomic<time_t> timeout_s_ = kReadTimeoutSeconds;
  std::mutex reader_;
  mutable absl::Mutex turn_;
};

// The open connections, each on a thread of its own.
class Connections {
 public:
  explicit Connections(int most) : most_(most) {}

  bool Spawn(std::function<void()> serve) {
    const absl::MutexLock lock(mutex_);
    if (threads_ >= most_) return false;
    try {
      std::thread([this, serve = std::move(serve)] {
        serve();
        const absl::MutexLock lock(mutex_);
        --threads_;
      }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++threads_;
    return true;
  }

  void Add(socket_t socket) {
    const absl::MutexLock lock(mutex_);
    sockets_.insert(socket);
    if (cut_) ::shutdown(socket, SHUT_RDWR);
  }

  void Close(socket_t socket) {
    const absl::MutexLock lock(mutex_);
    sockets_.erase(socket);
    close(socket);
  }

  void EndAll() {
    const absl::Condition none(+[](int* threads) { return *threads == 0; }, &threads_);
    const absl::MutexLock lock(mutex_);
    mutex_.AwaitWithTimeout(none, kLinger);
    cut_ = true;
    for (const socket_t socket : sockets_) ::shutdown(socket, SHUT_RDWR);
    mutex_.Await(none);
  }

 private:
  const int most_;

  absl::Mutex mutex_;
  int threads_ = 0;
  bool cut_ = false;
  absl::flat_hash_set<socket_t> sockets_;
};

class ConnectionQueue final : public httplib::TaskQueue {
 public:
  explicit ConnectionQueue(Connections& connections) : connections_(connections) {}

  bool enqueue(std::function<void()> serve) override {
    return connections_.Spawn(std::move(serve));
  }
  void shutdown() override { connections_.EndAll(); }

 private:
  Connections& connections_;
};

class PortListener final : public Listener, private httplib::Server {
 public:
  explicit PortListener(const Settings& settings)
      : connections_(2 * settings.max_streams + 2 * settings.max_queued_calls + 16) {
    new_task_queue = [this] { return new ConnectionQueue(connections_); };
    set_tcp_nodelay(true);
    set_read_timeout(kReadTimeoutSeconds);
    set_write_timeout(kWriteTimeoutSeconds);
    // By default a second daemon would silently share the port.
    set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
  }

  ~PortListener() override {
    stop();
    if (acceptor_.joinable()) acceptor_.join();
  }

  absl::Status Open(const Settings& settings) {
    if (!settings.tls_certificate.empty()) {
      tls_ = std::make_unique<httplib::SSLServer>(
          settings.tls_certificate.c_str(), settings.tls_key.c_str(),
          settings.tls_client_ca.empty() ? nullptr : settings.tls_client_ca.c_str());
      if (!tls_->is_valid()) {
        return absl::InvalidArgumentError("HTTPS cannot use the files of --tls-cert and --tls-key");
      }
    }
    const std::string_view address = settings.http_listen;
    const std::string_view host = address.substr(0, address.rfind(':'));
    const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
    int port = -1;
    if (absl::SimpleAtoi(address.substr(host.size() + 1), &port) && port == 0) {
      port = bind_to_any_port(bare);
    } else if (!bind_to_port(bare, port)) {
      port = -1;
    }
    if (port < 0) {
      return absl::UnavailableError(absl::StrCat(
          "cannot listen on ", address, " for --http-listen; another program may have the port"));
    }
    url_ = absl::StrCat(tls_ ? "https://" : "http://", host, ":", port, "/");
    return absl::OkStatus();
  }

  httplib::Server& routes() override { return *this; }
  void Start() override {
    acceptor_ = std::thread([this] { listen_after_bind(); });
    wait_until_ready();
  }
  const std::string& url() const override { return url_; }

 private:
  bool process_and_close_socket(socket_t socket) override {
    connections_.Add(socket);
    const auto serve = [this](httplib::Stream& inner, bool last, bool& closed) {
      DuplexStream stream(inner);
      std::string remote;
      std::string local;
      int remote_port = 0;
      int local_port = 0;
      inner.get_remote_ip_and_port(remote, remote_port);
      inner.get_local_ip_and_port(local, local_port);
      return process_request(stream, remote, remote_port, local, local_port, last, closed, nullptr);
    };
    if (!tls_) {
      httplib::detail::process_server_socket(svr_sock_, socket, keep_alive_max_count_,
                                             keep_alive_timeout_sec_, read_timeout_sec_, 0,
                                             write_timeout_sec_, 0, serve);
    } else if (auto* const session = httplib::tls::create_session(tls_->tls_context(), socket)) {
      if (httplib::tls::accept_nonblocking(session, socket, read_timeout_sec_, 0, nullptr)) {
        httplib::detail::process_server_socket_ssl(
            svr_sock_, session, socket, keep_alive_max_count_, keep_alive_timeout_sec_,
            read_timeout_sec_, 0, write_timeout_sec_, 0, serve);
        httplib::tls::shutdown(session, /*graceful=*/false);
      }
      httplib::tls::free_session(session);
    }
    Linger(socket);
    connections_.Close(socket);
    return true;
  }

  Connections connections_;
  // It serves nothing, and only holds the certificates.
  std::unique_ptr<httplib::SSLServer> tls_;
  std::string url_;
  std::thread acceptor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const Settings& settings) {
  auto listener = std::make_unique<PortListener>(settings);
  if (absl::Status status = listener->Open(settings); !status.ok()) return status;
  return listener;
}

}  // namespace earwitness::http
