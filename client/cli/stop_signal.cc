#include "client/cli/stop_signal.h"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

namespace earwitness::cli {
namespace {

std::atomic<int> descriptor = -1;
std::atomic<bool> requested = false;

void OnSignal(int /*number*/) {
  requested = true;
  eventfd_write(descriptor, 1);
}

}  // namespace

absl::StatusOr<int> CatchStopSignal() {
  descriptor = eventfd(0, EFD_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot watch for signals");
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return descriptor.load();
}

bool StopRequested() { return requested; }

}  // namespace earwitness::cli
