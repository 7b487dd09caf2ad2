#include "server/rpc/worker_pool.h"

#include <sys/resource.h>
#include <unistd.h>

#include "absl/synchronization/notification.h"

namespace earwitness {

void LowerThreadPriority(int niceness) {
  // On Linux each thread has a priority of its own.
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + niceness);
}

WorkerPool::WorkerPool(int threads, int niceness) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, niceness] {
      LowerThreadPriority(niceness);
      Work();
    });
  }
}

WorkerPool::~WorkerPool() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
  wake_.SignalAll();
}

void WorkerPool::Submit(std::string_view space, absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  auto& tasks = tasks_[space];
  if (tasks.empty()) turns_.emplace_back(space);
  tasks.push_back(std::move(task));
  ++queued_;
  ++unfinished_;
  wake_.Signal();
}

void WorkerPool::Run(std::string_view space, absl::FunctionRef<void()> task) {
  absl::Notification done;
  Submit(space, [&] {
    task();
    done.Notify();
  });
  done.WaitForNotification();
}

int WorkerPool::queued() const {
  const absl::MutexLock lock(mutex_);
  return queued_;
}

void WorkerPool::Work() {
  while (true) {
    absl::AnyInvocable<void()> task;
    {
      const absl::MutexLock lock(mutex_);
      while (turns_.empty() && !stopping_) wake_.Wait(&mutex_);
      if (turns_.empty()) return;
      std::string space = std::move(turns_.front());
      turns_.pop_front();
      auto& tasks = tasks_[space];
      task = std::move(tasks.front());
      tasks.pop_front();
      --queued_;
      if (tasks.empty()) {
        tasks_.erase(space);
      } else {
        turns_.push_back(std::move(space));
      }
    }
    task();
    --unfinished_;
  }
}

}  // namespace earwitness
