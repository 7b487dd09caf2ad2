#ifndef EARWITNESS_SERVER_ACCESS_LIMITS_H_
#define EARWITNESS_SERVER_ACCESS_LIMITS_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace earwitness {

// RESOURCE_EXHAUSTED that passes by itself, so that the client should try again.
absl::Status Overloaded(std::string_view message);
bool IsOverloaded(const absl::Status& status);

// Bounds how many of something are under way, in all and in each space. Thread-safe.
class Quota {
 public:
  // Gives its place back when destroyed, which must be before the quota is.
  using Slot = std::shared_ptr<void>;

  // `what` is a plural, for the refusal; `flag` raises the total, and with `-per-space` the other.
  Quota(std::string what, std::string flag, int total, int per_space);

  absl::StatusOr<Slot> Acquire(std::string_view space);
  int used() const;

 private:
  const std::string what_;
  const std::string flag_;
  const int total_;
  const int per_space_;

  mutable absl::Mutex mutex_;
  int used_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, int> used_by_space_ ABSL_GUARDED_BY(mutex_);
};

// Lets each space make so many calls a second, in bursts of up to a second's worth. Thread-safe.
class RateLimiter {
 public:
  explicit RateLimiter(double per_second) : per_second_(per_second) {}

  // `now` is a reading of a steady clock.
  absl::Status Admit(std::string_view space, absl::Duration now);

 private:
  const double per_second_;

  absl::Mutex mutex_;
  // When each space's calls so far will have been paid for.
  absl::flat_hash_map<std::string, absl::Duration> paid_at_ ABSL_GUARDED_BY(mutex_);
  absl::Duration swept_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ACCESS_LIMITS_H_
