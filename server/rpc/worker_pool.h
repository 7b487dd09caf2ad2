#ifndef EARWITNESS_SERVER_RPC_WORKER_POOL_H_
#define EARWITNESS_SERVER_RPC_WORKER_POOL_H_

#include <atomic>
#include <deque>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace earwitness {

// Adds `niceness` to that of the calling thread.
void LowerThreadPriority(int niceness);

// A fixed number of threads that serve the spaces in turn, so that a space with a long queue holds
// up no other. One space's tasks start in order. Thread-safe.
class WorkerPool {
 public:
  // `niceness` is added to each thread's own: above zero, it yields the CPU to other threads
  // without ever starving.
  WorkerPool(int threads, int niceness);
  // Runs what is queued, then joins.
  ~WorkerPool();

  void Submit(std::string_view space, absl::AnyInvocable<void()> task);
  // Submits `task` and waits for it. Never call it from a worker.
  void Run(std::string_view space, absl::FunctionRef<void()> task);

  // Tasks that have not started.
  int queued() const;
  // Whether any task waits or runs.
  bool busy() const { return unfinished_ > 0; }

 private:
  void Work();

  mutable absl::Mutex mutex_;
  absl::CondVar wake_;
  absl::flat_hash_map<std::string, std::deque<absl::AnyInvocable<void()>>> tasks_
      ABSL_GUARDED_BY(mutex_);
  // The spaces that have tasks, next first.
  std::deque<std::string> turns_ ABSL_GUARDED_BY(mutex_);
  int queued_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<int> unfinished_ = 0;

  std::vector<std::jthread> threads_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_WORKER_POOL_H_
