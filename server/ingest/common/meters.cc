#include "server/ingest/common/meters.h"

#include <ctime>

#include "absl/time/time.h"

namespace earwitness {
namespace {

int64_t ThreadCpuNanoseconds() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return absl::ToInt64Nanoseconds(absl::DurationFromTimespec(now));
}

}  // namespace

StageTimer::StageTimer(Meters& meters, Stage stage)
    : total_ns_(meters.stage_cpu_ns[static_cast<size_t>(stage)]),
      start_ns_(ThreadCpuNanoseconds()) {}

StageTimer::~StageTimer() { total_ns_ += ThreadCpuNanoseconds() - start_ns_; }

}  // namespace earwitness
