#include "server/access/limits.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace earwitness {
namespace {

constexpr std::string_view kOverloadedMark = "earwitness/overloaded";

}  // namespace

absl::Status Overloaded(std::string_view message) {
  absl::Status status = absl::ResourceExhaustedError(message);
  status.SetPayload(kOverloadedMark, absl::Cord());
  return status;
}

bool IsOverloaded(const absl::Status& status) {
  return status.GetPayload(kOverloadedMark).has_value();
}

Quota::Quota(std::string what, std::string flag, int total, int per_space)
    : what_(std::move(what)), flag_(std::move(flag)), total_(total), per_space_(per_space) {}

absl::StatusOr<Quota::Slot> Quota::Acquire(std::string_view space) {
  const absl::MutexLock lock(mutex_);
  if (used_ >= total_) {
    return Overloaded(absl::StrCat("the daemon has its limit of ", total_, " ", what_,
                                   "; try again soon, or raise ", flag_));
  }
  int& used_here = used_by_space_[space];
  if (used_here >= per_space_) {
    return Overloaded(absl::StrCat("the space has its limit of ", per_space_, " ", what_,
                                   "; try again soon, or raise ", flag_, "-per-space"));
  }
  ++used_here;
  ++used_;
  return Slot(this, [name = std::string(space)](Quota* quota) {
    const absl::MutexLock lock(quota->mutex_);
    --quota->used_;
    if (--quota->used_by_space_[name] == 0) quota->used_by_space_.erase(name);
  });
}

int Quota::used() const {
  const absl::MutexLock lock(mutex_);
  return used_;
}

absl::Status RateLimiter::Admit(std::string_view space, absl::Duration now) {
  const absl::MutexLock lock(mutex_);
  if (now - swept_at_ > absl::Seconds(10)) {
    absl::erase_if(paid_at_, [&](const auto& entry) { return entry.second <= now; });
    swept_at_ = now;
  }
  absl::Duration& paid_at = paid_at_[space];
  if (paid_at - now >= absl::Seconds(1)) {
    return Overloaded(absl::StrCat("the space is over its limit of ", per_second_,
                                   " calls a second; slow down, or raise --max-calls-per-second"));
  }
  paid_at = std::max(paid_at, now) + absl::Seconds(1 / per_second_);
  return absl::OkStatus();
}

}  // namespace earwitness
