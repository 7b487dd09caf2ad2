// Tells ThreadSanitizer what Abseil's locks guarantee. The library is not instrumented, so it would
// otherwise report everything that they guard. These definitions take the place of the library's,
// and call them.
#include <dlfcn.h>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"

extern "C" void __tsan_acquire(const void* address);
extern "C" void __tsan_release(const void* address);

namespace {

// The library's own definition of the function that calls this.
template <typename Function>
[[gnu::noinline]] Function* Original() {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

// Readers signal on an address of their own, which only writers heed, so that two readers stay
// unordered.
const void* Readers(const absl::Mutex* mutex) { return reinterpret_cast<const char*>(mutex) + 1; }

void Locked(const absl::Mutex* mutex) {
  __tsan_acquire(mutex);
  __tsan_acquire(Readers(mutex));
}

}  // namespace

void absl::Mutex::lock() {
  static auto* const original = Original<void(Mutex*)>();
  original(this);
  Locked(this);
}

bool absl::Mutex::try_lock() {
  static auto* const original = Original<bool(Mutex*)>();
  if (!original(this)) return false;
  Locked(this);
  return true;
}

void absl::Mutex::unlock() {
  static auto* const original = Original<void(Mutex*)>();
  __tsan_release(this);
  original(this);
}

void absl::Mutex::lock_shared() {
  static auto* const original = Original<void(Mutex*)>();
  original(this);
  __tsan_acquire(this);
}

void absl::Mutex::unlock_shared() {
  static auto* const original = Original<void(Mutex*)>();
  __tsan_release(Readers(this));
  original(this);
}

bool absl::CondVar::WaitCommon(Mutex* mutex, synchronization_internal::KernelTimeout t) {
  static auto* const original = Original<bool(CondVar*, Mutex*, decltype(t))>();
  __tsan_release(mutex);
  const bool timed_out = original(this, mutex, t);
  Locked(mutex);
  return timed_out;
}

void absl::Notification::Notify() {
  static auto* const original = Original<void(Notification*)>();
  __tsan_release(this);
  original(this);
}

void absl::Notification::WaitForNotification() const {
  static auto* const original = Original<void(const Notification*)>();
  original(this);
  __tsan_acquire(this);
}
