#ifndef EARWITNESS_CLIENT_CLI_LOAD_FIELD_H_
#define EARWITNESS_CLIENT_CLI_LOAD_FIELD_H_

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "client/cli/load/load.h"
#include "client/cli/load/phrases.h"
#include "client/cli/load/speech.h"

namespace earwitness::load {

// The device of every record that streams and calls write.
inline constexpr const char* kDevice = "load";

// What a run knows of its spaces, across its steps. Thread-safe.
class Ledger {
 public:
  // Notes a use of the space, and returns whether it was cold: not among the spaces used most
  // recently, as many as the daemon last said that it had loaded.
  bool Touch(const std::string& space);
  void SetLoadedSpaces(int count);

  void Acknowledge(const std::string& space, const std::string& record_id);
  // The ids, by space.
  std::map<std::string, absl::flat_hash_set<std::string>> TakeAcknowledged();

 private:
  absl::Mutex mutex_;
  // The latest first.
  std::list<std::string> used_ ABSL_GUARDED_BY(mutex_);
  int loaded_ ABSL_GUARDED_BY(mutex_) = 0;
  // Loaded since the daemon last said, so long as it has evicted none.
  int added_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, absl::flat_hash_set<std::string>> acknowledged_ ABSL_GUARDED_BY(mutex_);
};

// One step's measurements. Thread-safe.
class Tally {
 public:
  void AddLatency(const std::string& name, absl::Duration latency);
  void AddLag(absl::Duration generator_lag, absl::Duration back_pressure);
  void AddAudio(absl::Duration audio, absl::Duration speech);
  void AddRecord();
  // Counts an error, and returns whether there was none.
  bool Check(const absl::Status& status);

  // Sets the fields that it has measured so far. `whole` adds the lags, which are many.
  void Fill(Step& step, bool whole) const;

 private:
  mutable absl::Mutex mutex_;
  Step totals_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::vector<absl::Duration>> latency_ ABSL_GUARDED_BY(mutex_);
  std::vector<absl::Duration> generator_lag_ ABSL_GUARDED_BY(mutex_);
  std::vector<absl::Duration> back_pressure_ ABSL_GUARDED_BY(mutex_);
};

// What the threads of one step share.
struct Field {
  bool Over() const { return stop.HasBeenNotified() || absl::Now() >= end; }
  // Returns false at once if the step will be over by then.
  bool SleepUntil(absl::Time time) const {
    return time < end && !stop.WaitForNotificationWithDeadline(time);
  }
  // The name of a latency in this space, which it marks as used.
  std::string LatencyName(const std::string& name, const std::string& space) const {
    return ledger.Touch(space) && options.scenario == Scenario::kBackend ? name + "_cold" : name;
  }

  const Options& options;
  const Speech& speech;
  const std::vector<std::string>& spaces;
  Ledger& ledger;
  const absl::Time start;
  const absl::Time end;
  Tally tally;
  // Ends the step early.
  absl::Notification stop;
  // Cancels the streams that still have not ended, long after the step did.
  absl::Notification abandon;
};

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_FIELD_H_
