#include "models/runtime/usage.h"

#include <array>
#include <atomic>
#include <ctime>

namespace earwitness {
namespace {

constexpr std::array<std::string_view, 11> kRoleNames = {
    "voice_detector", "recognizer",      "second_recognizer", "speaker_change", "voice_encoder",
    "sound_tagger",   "sound_separator", "text_encoder",      "planner",        "reranker",
    "reader"};
static_assert(kRoleNames.size() == static_cast<size_t>(ModelRole::kReader) + 1);

struct Counter {
  std::atomic<int64_t> cpu_ns = 0;
  std::atomic<int64_t> runs = 0;
};
constinit std::array<Counter, kRoleNames.size()> counters;

int64_t ThreadCpuNanos() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace

std::string_view ModelRoleName(ModelRole role) { return kRoleNames[static_cast<size_t>(role)]; }

std::vector<ModelUsage> ModelUsageSoFar() {
  std::vector<ModelUsage> usage;
  usage.reserve(counters.size());
  for (size_t i = 0; i < counters.size(); ++i) {
    usage.push_back({.role = kRoleNames[i],
                     .cpu = absl::Nanoseconds(counters[i].cpu_ns.load()),
                     .runs = counters[i].runs.load()});
  }
  return usage;
}

ScopedModelRun::ScopedModelRun(ModelRole role) : role_(role), start_ns_(ThreadCpuNanos()) {}

ScopedModelRun::~ScopedModelRun() {
  Counter& counter = counters[static_cast<size_t>(role_)];
  counter.cpu_ns += ThreadCpuNanos() - start_ns_;
  ++counter.runs;
}

}  // namespace earwitness
