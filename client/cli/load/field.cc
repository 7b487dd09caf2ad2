#include "client/cli/load/field.h"

#include <algorithm>
#include <utility>

namespace earwitness::load {

bool Ledger::Touch(const std::string& space) {
  const absl::MutexLock lock(mutex_);
  const auto found = std::ranges::find(used_, space);
  if (found == used_.end()) {
    used_.push_front(space);
    ++added_;
    return true;
  }
  const bool cold = std::distance(used_.begin(), found) >= loaded_ + added_;
  used_.splice(used_.begin(), used_, found);
  return cold;
}

void Ledger::SetLoadedSpaces(int count) {
  const absl::MutexLock lock(mutex_);
  loaded_ = count;
  added_ = 0;
}

void Ledger::Acknowledge(const std::string& space, const std::string& record_id) {
  const absl::MutexLock lock(mutex_);
  acknowledged_[space].insert(record_id);
}

std::map<std::string, absl::flat_hash_set<std::string>> Ledger::TakeAcknowledged() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(acknowledged_, {});
}

void Tally::AddLatency(const std::string& name, absl::Duration latency) {
  const absl::MutexLock lock(mutex_);
  latency_[name].push_back(latency);
}

void Tally::AddLag(absl::Duration generator_lag, absl::Duration back_pressure) {
  const absl::MutexLock lock(mutex_);
  generator_lag_.push_back(generator_lag);
  back_pressure_.push_back(back_pressure);
}

void Tally::AddAudio(absl::Duration audio, absl::Duration speech) {
  const absl::MutexLock lock(mutex_);
  totals_.audio += audio;
  totals_.speech += speech;
}

void Tally::AddRecord() {
  const absl::MutexLock lock(mutex_);
  ++totals_.records;
}

bool Tally::Check(const absl::Status& status) {
  if (status.ok()) return true;
  const absl::MutexLock lock(mutex_);
  Errors& errors = totals_.errors[absl::StatusCodeToString(status.code())];
  if (errors.count++ == 0) errors.first_message = status.message();
  return false;
}

void Tally::Fill(Step& step, bool whole) const {
  std::map<std::string, std::vector<absl::Duration>> latency;
  {
    const absl::MutexLock lock(mutex_);
    step.audio = totals_.audio;
    step.speech = totals_.speech;
    step.records = totals_.records;
    step.errors = totals_.errors;
    latency = latency_;
    if (whole) {
      step.generator_lag = Percentiles::Of(generator_lag_);
      step.back_pressure = Percentiles::Of(back_pressure_);
    }
  }
  for (auto& [name, samples] : latency) step.latency[name] = Percentiles::Of(std::move(samples));
}

}  // namespace earwitness::load
