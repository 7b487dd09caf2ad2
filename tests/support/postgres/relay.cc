#include "tests/support/postgres/relay.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace earwitness::testing {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int NewSocket() {
  const int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  return made;
}

}  // namespace

Relay::Relay(int port) : port_(port), listener_(NewSocket()) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof(address);
  EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
  EXPECT_EQ(listen(listener_, 64), 0);
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  address_ = absl::StrCat("127.0.0.1:", ntohs(address.sin_port));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) Step();
  });
}

Relay::~Relay() {
  thread_ = {};
  Set(Mode::kDown);
  Step();
  close(listener_);
}

void Relay::Set(Mode mode) {
  const std::scoped_lock lock(mutex_);
  mode_ = mode;
  for (Link& link : links_) link.marked = false;
}

void Relay::FailOn(std::string bytes, Fault fault) {
  const std::scoped_lock lock(mutex_);
  trigger_ = std::move(bytes);
  fault_ = fault;
  failed_ = false;
}

bool Relay::failed() const {
  const std::scoped_lock lock(mutex_);
  return failed_;
}

void Relay::Step() {
  std::vector<pollfd> sockets = {{listener_, POLLIN, 0}};
  std::unique_lock lock(mutex_);
  for (const Link& link : links_) {
    const bool held = link.marked && fault_ == Fault::kHoldReply;
    sockets.push_back({link.client, POLLIN, 0});
    sockets.push_back({held ? -1 : link.server, POLLIN, 0});
  }
  const size_t watched = mode_ == Mode::kFrozen ? 0 : sockets.size();
  lock.unlock();
  poll(sockets.data(), watched, 10);
  lock.lock();
  if (mode_ == Mode::kFrozen) return;
  for (size_t i = links_.size(); i-- > 0;) {
    Link& link = links_[i];
    if (mode_ == Mode::kPassing && (sockets[2 * i + 1].revents == 0 || Pass(link, true)) &&
        (sockets[2 * i + 2].revents == 0 || Pass(link, false))) {
      continue;
    }
    close(link.client);
    close(link.server);
    links_.erase(links_.begin() + i);
  }
  if (sockets[0].revents == 0) return;
  links_.push_back({accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), NewSocket()});
  const sockaddr_in server = Loopback(port_);
  EXPECT_EQ(
      connect(links_.back().server, reinterpret_cast<const sockaddr*>(&server), sizeof(server)), 0);
}

bool Relay::Pass(Link& link, bool from_client) {
  if (!from_client && link.marked) return fault_ == Fault::kHoldReply;
  std::string bytes(1 << 16, '\0');
  const ssize_t size = read(from_client ? link.client : link.server, bytes.data(), bytes.size());
  if (size <= 0) return false;
  bytes.resize(size);
  if (from_client && !trigger_.empty() && bytes.find(trigger_) != std::string::npos) {
    trigger_.clear();
    failed_ = link.marked = true;
    if (fault_ == Fault::kLoseRequest) return false;
  }
  return send(from_client ? link.server : link.client, bytes.data(), size, MSG_NOSIGNAL) == size;
}

}  // namespace earwitness::testing
