#ifndef EARWITNESS_STORAGE_AGE_CLOCK_H_
#define EARWITNESS_STORAGE_AGE_CLOCK_H_

#include <cstdint>

#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"

namespace earwitness {

// The machine's two clocks. Tests replace them.
class Clocks {
 public:
  virtual ~Clocks() = default;
  // May jump.
  virtual absl::Time Wall() const = 0;
  // From an arbitrary start; never jumps, and runs on through a suspend.
  virtual absl::Duration Steady() const = 0;
};

const Clocks& SystemClocks();

// The clock that retention counts by. It runs with the steady clock, so no jump of the system clock
// expires anything. Only the system clock can tell how long the daemon was down, so that time is
// credited with caution: after the system clock has held steady for `kProbation`, and only up to
// `kLongestDowntime`, past which a jump is the likelier story. Thread-safe.
class AgeClock {
 public:
  static constexpr absl::Duration kProbation = absl::Hours(1);
  static constexpr absl::Duration kLongestDowntime = absl::Hours(30 * 24);

  // `saved` is the last `Save` of the run before, or empty. `clocks` must outlive this.
  AgeClock(const Clocks& clocks, const stored::Meta& saved);

  // In microseconds; above zero, and never less than before.
  int64_t Stamp() const { return Save().stamp(); }
  stored::Meta Save() const;
  // Moves on to `stamp`, if that is later: another daemon of the same store has reached it.
  void Reach(int64_t stamp);

 private:
  const Clocks& clocks_;
  const absl::Time wall_start_;
  const absl::Duration steady_start_;
  const int64_t stamp_start_;
  mutable absl::Mutex mutex_;
  mutable absl::Duration downtime_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Duration credited_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_AGE_CLOCK_H_
