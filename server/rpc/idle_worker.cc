#include "server/rpc/idle_worker.h"

#include <spdlog/spdlog.h>

#include <cstdint>

#include "absl/synchronization/notification.h"
#include "models/models.h"
#include "server/rpc/core.h"

namespace earwitness {
namespace {

// Below the ingest workers, so that they need not wait even for the step in hand.
constexpr int kIdleNiceness = 10;
constexpr absl::Duration kSweepInterval = absl::Milliseconds(500);
constexpr absl::Duration kQuietBeforeIdle = absl::Seconds(2);
constexpr absl::Duration kBusyPoll = absl::Milliseconds(10);
// After waiting this long for the workers, it gives up the utterance and starts again later.
constexpr absl::Duration kLongestGivingWay = absl::Seconds(2);
// Opening the second recogniser again takes about a tenth of a second.
constexpr absl::Duration kUnusedBeforeRest = absl::Minutes(1);

class IdleWorker {
 public:
  IdleWorker(Core& core, const absl::Notification& stopped) : core_(core), stopped_(stopped) {}

  void Run() {
    while (!stopped_.WaitForNotificationWithTimeout(kSweepInterval)) {
      while (IsIdle() && HearOne()) {
      }
      Warn(core_.models.second_recognizer()->Rest(kUnusedBeforeRest));
    }
  }

 private:
  static absl::Duration Now() { return SystemClocks().Steady(); }
  static void Warn(const absl::Status& status) {
    if (!status.ok()) spdlog::warn("a second opinion failed: {}", status.message());
  }

  bool IsBusy() const { return core_.ingest_workers.busy() || core_.question_workers.busy(); }

  void SweepIfDue() {
    if (Now() - swept_ < kSweepInterval) return;
    swept_ = Now();
    core_.ingest.DropStaleDoubts();
  }

  bool IsIdle() {
    SweepIfDue();
    if (const int64_t heard = core_.ingest.counters().utterances; heard != utterances_) {
      utterances_ = heard;
      last_speech_ = Now();
    }
    return Now() - last_speech_ >= kQuietBeforeIdle && GiveWay();
  }

  // Waits for the workers to be free, and returns whether they now are.
  bool GiveWay() {
    const absl::Duration began = Now();
    for (SweepIfDue(); IsBusy(); SweepIfDue()) {
      if (Now() - began > kLongestGivingWay) return false;
      if (stopped_.WaitForNotificationWithTimeout(kBusyPoll)) return false;
    }
    return !stopped_.HasBeenNotified();
  }

  bool HearOne() {
    const absl::StatusOr<bool> heard = core_.ingest.HearDoubt([this] { return GiveWay(); });
    Warn(heard.status());
    return heard.value_or(false);
  }

  Core& core_;
  const absl::Notification& stopped_;
  absl::Duration swept_;
  absl::Duration last_speech_;
  int64_t utterances_ = 0;
};

}  // namespace

void UseIdleTime(Core& core, const std::stop_token& stop) {
  if (core.settings.second_opinion || core.models.second_recognizer() == nullptr) return;
  LowerThreadPriority(kIdleNiceness);
  absl::Notification stopped;
  const std::stop_callback notify(stop, [&] { stopped.Notify(); });
  IdleWorker(core, stopped).Run();
}

}  // namespace earwitness
