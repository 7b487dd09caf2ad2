#include "storage/age_clock.h"

#include <algorithm>
#include <ctime>

#include "absl/time/clock.h"

namespace earwitness {
namespace {

// Less than this between the two clocks is drift, not a jump.
constexpr absl::Duration kDrift = absl::Minutes(1);
// Leaves room below the first stamp for restored records, which were received long ago.
constexpr absl::Duration kFirstStamp = absl::Hours(100 * 365 * 24);

class RealClocks : public Clocks {
 public:
  absl::Time Wall() const override { return absl::Now(); }
  absl::Duration Steady() const override {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return absl::DurationFromTimespec(now);
  }
};

}  // namespace

const Clocks& SystemClocks() {
  static const RealClocks* const clocks = new RealClocks;
  return *clocks;
}

AgeClock::AgeClock(const Clocks& clocks, const stored::Meta& saved)
    : clocks_(clocks),
      wall_start_(clocks.Wall()),
      steady_start_(clocks.Steady()),
      stamp_start_(std::max(saved.stamp(), absl::ToInt64Microseconds(kFirstStamp))) {
  const absl::Duration downtime = absl::Microseconds(saved.downtime_us()) +
                                  (wall_start_ - absl::FromUnixMicros(saved.time_us()));
  if (downtime > absl::ZeroDuration() && downtime <= kLongestDowntime) downtime_ = downtime;
}

void AgeClock::Reach(int64_t stamp) {
  const absl::MutexLock lock(mutex_);
  const absl::Duration lead =
      absl::Microseconds(stamp - stamp_start_) - (clocks_.Steady() - steady_start_) - credited_;
  if (lead > absl::ZeroDuration()) credited_ += lead;
  // The other daemon ran through the downtime, or has been credited with it.
  if (lead > kDrift) downtime_ = absl::ZeroDuration();
}

stored::Meta AgeClock::Save() const {
  const absl::MutexLock lock(mutex_);
  const absl::Time wall = clocks_.Wall();
  const absl::Duration uptime = clocks_.Steady() - steady_start_;
  if (absl::AbsDuration(wall - wall_start_ - uptime) > kDrift) downtime_ = absl::ZeroDuration();
  if (uptime >= kProbation) credited_ += std::exchange(downtime_, absl::ZeroDuration());
  stored::Meta meta;
  meta.set_stamp(stamp_start_ + absl::ToInt64Microseconds(uptime + credited_));
  meta.set_time_us(absl::ToUnixMicros(wall));
  meta.set_downtime_us(absl::ToInt64Microseconds(downtime_));
  return meta;
}

}  // namespace earwitness
