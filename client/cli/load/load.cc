#include "client/cli/load/load.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/load/field.h"
#include "client/cli/load/seed.h"
#include "client/cli/load/traffic.h"
#include "client/cpp/digest.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"

namespace earwitness::load {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(20);
constexpr absl::Duration kSampleInterval = absl::Seconds(1);
// After a step's end, streams are cancelled once the daemon has stored and decoded nothing for this
// long. The same goes for an interrupted step, whatever the daemon does.
constexpr absl::Duration kDrainTimeout = kCallTimeout;
// Enough callers to keep the schedule while each call takes this long.
constexpr double kCallerSeconds = 4;
constexpr int kMaxCallers = 512;
constexpr absl::Duration kHousekeepingTimeout = absl::Minutes(5);

absl::Duration OwnCpu() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return absl::DurationFromTimespec(time);
}

std::string ProgressLine(const Step& step, const Options& options) {
  std::string line =
      absl::StrFormat("%.0f of %.0f s, %d streams: %.0f s of audio, %d records",
                      absl::ToDoubleSeconds(step.elapsed), absl::ToDoubleSeconds(options.duration),
                      step.streams, absl::ToDoubleSeconds(step.audio), step.records);
  for (const char* name : {kDetectedEndToRecord, kTurnEndToSearchable}) {
    if (!step.latency.contains(name)) continue;
    absl::StrAppend(&line, ", p95 ", absl::ToInt64Milliseconds(step.latency.at(name).p95), " ms");
  }
  int64_t errors = 0;
  for (const auto& [status, some] : step.errors) errors += some.count;
  absl::StrAppend(&line, ", ", errors, " errors, ", step.resident_bytes.back() / 1'000'000, " MB");
  return line;
}

class Runner {
 public:
  Runner(const Options& options, const Client& client)
      : options_(options), client_(client.WithTimeout(kHousekeepingTimeout)) {}

  absl::StatusOr<Report> Run() {
    const absl::Status status = Prepare();
    if (status.ok()) {
      RunSteps();
      report_.aftermath = Verify();
    }
    const absl::Status removed = RemoveSpaces(status.ok() && options_.keep_spaces);
    if (!status.ok() && !removed.ok()) {
      return absl::Status(status.code(), absl::StrCat(status.message(), "; the spaces ", stem_,
                                                      "* could not be removed"));
    }
    RETURN_IF_ERROR(status);
    report_.aftermath.Update(removed);
    return std::move(report_);
  }

 private:
  absl::Status Progress(const std::string& line) const {
    options_.on_progress(line);
    return options_.stop_requested() ? absl::CancelledError("interrupted") : absl::OkStatus();
  }

  // Only a space that this call created is ever written to or removed.
  absl::Status MakeSpace(const std::string& name) {
    v1::CreateSpaceRequest request;
    request.mutable_space()->set_name(name);
    request.mutable_space()->set_time_zone("UTC");
    RETURN_IF_ERROR(client_.CreateSpace(request).status());
    spaces_.push_back(name);
    return absl::OkStatus();
  }

  absl::Status RemoveLastSpace() {
    v1::DeleteSpaceRequest request;
    request.set_space(spaces_.back());
    RETURN_IF_ERROR(client_.DeleteSpace(request).status());
    spaces_.pop_back();
    return absl::OkStatus();
  }

  absl::Status Prepare() {
    ASSIGN_OR_RETURN(report_.daemon, client_.WithTimeout(kCallTimeout).GetStatus({}));
    for (const std::string& space : options_.query_spaces) {
      v1::GetSpaceRequest request;
      request.set_space(space);
      RETURN_IF_ERROR(client_.GetSpace(request).status());
    }
    if (options_.streams > 0) {
      RETURN_IF_ERROR(Progress("Encoding the audio"));
      ASSIGN_OR_RETURN(speech_, LoadSpeech(options_.audio_folder));
    }
    for (int i = 1; i <= options_.spaces; ++i) {
      RETURN_IF_ERROR(Progress(absl::StrCat("Making space ", i, " of ", options_.spaces)));
      RETURN_IF_ERROR(MakeSpace(absl::StrCat(stem_, i)));
    }
    if (options_.seed > 0) RETURN_IF_ERROR(Seed());
    return options_.scenario == Scenario::kHub ? WarmUp() : absl::OkStatus();
  }

  absl::Status Seed() {
    const absl::Time start = absl::Now();
    const int64_t total = options_.seed * options_.spaces;
    RETURN_IF_ERROR(MakeSpace(stem_ + "examples"));
    int64_t examples = 0;
    ASSIGN_OR_RETURN(Seeder seeder, Seeder::Create(client_, spaces_.back(), total, [&](int64_t n) {
                       return Progress(absl::StrCat("Heard ", examples += n, " examples"));
                     }));
    RETURN_IF_ERROR(RemoveLastSpace());
    for (const std::string& space : spaces_) {
      RETURN_IF_ERROR(seeder.Seed(space, options_.seed, [&](int64_t n) {
        return Progress(absl::StrCat("Seeded ", report_.seeded_records += n, " of ", total));
      }));
    }
    report_.seed_time = absl::Now() - start;
    return absl::OkStatus();
  }

  // A hub's spaces stay in memory, so loading them is no part of its latency.
  absl::Status WarmUp() {
    if (options_.duration == absl::ZeroDuration()) return absl::OkStatus();
    for (const std::string& space :
         options_.query_spaces.empty() ? spaces_ : options_.query_spaces) {
      RETURN_IF_ERROR(Progress(absl::StrCat("Loading ", space)));
      v1::SearchRequest request;
      request.set_space(space);
      request.set_text("warm up");
      RETURN_IF_ERROR(client_.Search(request).status());
    }
    return absl::OkStatus();
  }

  void RunSteps() {
    if (options_.duration == absl::ZeroDuration()) return;
    int failed = 0;
    int streams = options_.streams;
    do {
      const Step& step = report_.steps.emplace_back(RunStep(streams));
      if (report_.interrupted) return;
      (step.failures.empty() ? report_.most_streams : failed) = streams;
      streams = NextRampStep(report_.most_streams, failed, options_.max_streams);
    } while (options_.ramp && streams > 0);
  }

  // Keeps the last status if the daemon gives none.
  void Sample(Field& field, Step& step, v1::GetStatusResponse& status) {
    absl::StatusOr<v1::GetStatusResponse> reply = client_.WithTimeout(kCallTimeout).GetStatus({});
    if (field.tally.Check(reply.status())) status = *std::move(reply);
    ledger_.SetLoadedSpaces(status.loaded_spaces());
    step.resident_bytes.push_back(status.resident_bytes());
  }

  // Shows progress until the threads have ended, and makes sure that they do.
  void Supervise(Field& field, const std::atomic<int>& running, Step& step) {
    v1::GetStatusResponse status = report_.daemon;
    absl::Time sampled = field.start;
    absl::Time moved = field.start;
    while (running > 0 || !field.Over()) {
      absl::SleepFor(kTick);
      if (options_.stop_requested() && !std::exchange(report_.interrupted, true))
        field.stop.Notify();
      const absl::Time now = absl::Now();
      if (now - sampled < kSampleInterval) continue;
      sampled = now;
      const auto before = std::pair(step.audio, step.records);
      Sample(field, step, status);
      field.tally.Fill(step, /*whole=*/false);
      step.elapsed = now - field.start;
      options_.on_progress(ProgressLine(step, options_));
      const bool busy = before != std::pair(step.audio, step.records) && !report_.interrupted;
      if (!field.Over() || busy) moved = now;
      if (now - moved > kDrainTimeout && !field.abandon.HasBeenNotified()) field.abandon.Notify();
    }
  }

  Step RunStep(int streams) {
    Step step{.streams = streams};
    const absl::Time start = absl::Now();
    Field field{options_, speech_, spaces_, ledger_, start, start + options_.duration};
    v1::GetStatusResponse before = report_.daemon;
    Sample(field, step, before);
    const absl::Duration cpu_before = OwnCpu();
    const int callers = static_cast<int>(
        std::min<double>(std::ceil(options_.calls_per_second * kCallerSeconds), kMaxCallers));
    std::atomic<int> running = streams + callers;
    std::atomic<int64_t> next_call = 0;
    std::vector<std::jthread> threads;
    threads.reserve(streams + callers);
    for (int i = 0; i < streams + callers; ++i) {
      threads.emplace_back([&, i] {
        i < streams ? RunStream(field, i) : RunCalls(field, client_, next_call);
        --running;
      });
    }
    Supervise(field, running, step);
    threads.clear();
    step.elapsed = absl::Now() - start;
    step.generator_cpu = OwnCpu() - cpu_before;
    v1::GetStatusResponse after = before;
    Sample(field, step, after);
    field.tally.Fill(step, /*whole=*/true);
    step.daemon_cpu = FromProto(after.cpu_time()) - FromProto(before.cpu_time());
    step.model_cpu = FromProto(after.model_cpu_time()) - FromProto(before.model_cpu_time());
    step.utterances = after.utterances() - before.utterances();
    step.second_opinions = after.second_opinions() - before.second_opinions();
    step.shed_calls = after.shed_calls() - before.shed_calls();
    step.shed_second_opinions = after.shed_second_opinions() - before.shed_second_opinions();
    step.space_loads = after.space_loads() - before.space_loads();
    step.disk_bytes = after.disk_bytes();
    step.failures = Judge(step, options_);
    return step;
  }

  absl::Status Verify() {
    auto acknowledged = ledger_.TakeAcknowledged();
    for (const auto& [space, ids] : acknowledged) report_.acknowledged += std::ssize(ids);
    for (auto& [space, ids] : acknowledged) {
      options_.on_progress(absl::StrCat("Checking the records of ", space));
      v1::ListRecordsRequest request;
      request.set_space(space);
      request.set_page_size(1000);
      request.mutable_filter()->add_devices(kDevice);
      do {
        ASSIGN_OR_RETURN(const v1::ListRecordsResponse page, client_.ListRecords(request));
        for (const v1::Record& record : page.records()) ids.erase(record.id());
        request.set_page_token(page.next_page_token());
      } while (!request.page_token().empty());
      report_.missing += std::ssize(ids);
    }
    return absl::OkStatus();
  }

  absl::Status RemoveSpaces(bool keep) {
    absl::Status status;
    while (!keep && !spaces_.empty() && status.ok()) {
      options_.on_progress(absl::StrCat("Removing ", spaces_.back()));
      status = RemoveLastSpace();
    }
    report_.spaces_left = spaces_;
    return status;
  }

  const Options& options_;
  const Client client_;
  const std::string stem_ = absl::StrCat(options_.prefix, "load-", RandomId().substr(0, 8), "-");
  std::vector<std::string> spaces_;
  Speech speech_;
  Ledger ledger_;
  Report report_;
};

}  // namespace

absl::StatusOr<Report> Run(const Options& options) {
  ASSIGN_OR_RETURN(const Client client, Client::Create(options.connection));
  return Runner(options, client).Run();
}

}  // namespace earwitness::load
