#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cli/load/load.h"

namespace earwitness::load {
namespace {

// Later than this at p99, the generator no longer offers the load that it claims.
constexpr absl::Duration kMaxGeneratorLag = absl::Milliseconds(100);

}  // namespace

Percentiles Percentiles::Of(std::vector<absl::Duration> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const auto at = [&](size_t percent) {
    return samples[(samples.size() * percent + 99) / 100 - 1];
  };
  return {std::ssize(samples), at(50), at(95), at(99), samples.back()};
}

std::vector<std::string> Judge(const Step& step, const Options& options) {
  std::vector<std::string> failures;
  if (!step.errors.empty()) failures.emplace_back("calls failed");
  if (step.shed_calls + step.shed_second_opinions > 0) failures.emplace_back("work was shed");
  if (step.generator_lag.p99 > kMaxGeneratorLag) failures.emplace_back("the generator lagged");
  if (step.back_pressure.p99 > options.goal) failures.emplace_back("the daemon fell behind");
  if (step.streams == 0 || options.flat_out || options.talk == 0) return failures;
  const char* const name =
      options.scenario == Scenario::kHub ? kDetectedEndToRecord : kTurnEndToSearchable;
  if (const auto found = step.latency.find(name); found == step.latency.end()) {
    failures.emplace_back("no utterance was stored while its stream was open");
  } else if (found->second.p95 > options.goal) {
    failures.push_back(absl::StrCat("p95 is over ", absl::FormatDuration(options.goal)));
  }
  return failures;
}

int NextRampStep(int held, int failed, int max_streams) {
  if (failed == 0) return held >= max_streams ? 0 : std::min(2 * held, max_streams);
  return failed - held <= std::max(1, held / 10) ? 0 : (held + failed) / 2;
}

}  // namespace earwitness::load
