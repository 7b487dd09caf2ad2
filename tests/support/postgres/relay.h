#ifndef EARWITNESS_TESTS_SUPPORT_POSTGRES_RELAY_H_
#define EARWITNESS_TESTS_SUPPORT_POSTGRES_RELAY_H_

#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace earwitness::testing {

// Passes connections on to a loopback port, and fails as a network or a server can. Thread-safe.
class Relay {
 public:
  enum class Mode { kPassing, kFrozen, kDown };
  enum class Fault { kLoseRequest, kLoseReply, kHoldReply };

  explicit Relay(int port);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  // As HOST:PORT.
  const std::string& address() const { return address_; }
  void Set(Mode mode);
  // Has the next request that holds these bytes meet the fault. A loss closes its connection, and a
  // reply is held until the next `Set`.
  void FailOn(std::string bytes, Fault fault);
  // Whether that has happened.
  bool failed() const;

 private:
  struct Link {
    int client = -1;
    int server = -1;
    bool marked = false;
  };

  void Step();
  // Returns false if the link must close.
  bool Pass(Link& link, bool from_client);

  const int port_;
  int listener_ = -1;
  std::string address_;
  mutable std::mutex mutex_;
  Mode mode_ = Mode::kPassing;
  std::string trigger_;
  Fault fault_ = Fault::kLoseReply;
  bool failed_ = false;
  std::vector<Link> links_;
  std::jthread thread_;
};

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SUPPORT_POSTGRES_RELAY_H_
