#include "server/rpc/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "absl/strings/str_cat.h"
#include "models/runtime/usage.h"
#include "proto/support/proto_time.h"
#include "server/rpc/core.h"
#include "server/rpc/status.h"

namespace earwitness {

using prometheus::MetricType;

// What is counted elsewhere, read at the time of a scrape.
class Readings : public prometheus::Collectable {
 public:
  explicit Readings(const Core& core) : core_(core) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families;
    const auto family = [&](std::string_view name, const char* help) {
      const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      families.push_back({absl::StrCat("earwitness_", name), help, type, {}});
    };
    const auto sample = [&](double value, const char* label = nullptr, std::string_view text = {}) {
      prometheus::ClientMetric& metric = families.back().metric.emplace_back();
      metric.counter.value = metric.gauge.value = value;
      if (label != nullptr) metric.label.push_back({label, std::string(text)});
    };
    const auto single = [&](std::string_view name, const char* help, double value) {
      family(name, help);
      sample(value);
    };

    const v1::GetStatusResponse status = ReportLoad(core_);
    const Ingest::Counters ingest = core_.ingest.counters();
    family("stage_cpu_seconds_total", "CPU time in each stage of ingest.");
    for (const auto& [stage, cpu] : ingest.stages)
      sample(absl::ToDoubleSeconds(cpu), "stage", stage);
    family("model_cpu_seconds_total", "CPU time inside each model.");
    for (const ModelUsage& usage : ModelUsageSoFar()) {
      sample(absl::ToDoubleSeconds(usage.cpu), "model", usage.role);
    }
    family("queue_depth", "Tasks that wait for a worker.");
    sample(core_.ingest_workers.queued(), "queue", "ingest");
    sample(core_.question_workers.queued(), "queue", "questions");
    sample(ingest.waiting_second_opinions, "queue", "second_opinions");
    single("audio_seconds_total", "Audio heard.", absl::ToDoubleSeconds(ingest.audio));
    single("records_total", "Records stored by ingest.", ingest.records);
    single("utterances_total", "Utterances transcribed.", status.utterances());
    single("second_opinions_total", "Utterances heard again.", status.second_opinions());
    single("shed_second_opinions_total", "Skipped for overload.", status.shed_second_opinions());
    single("shed_calls_total", "Calls refused for overload.", status.shed_calls());
    single("space_loads_total", "Indexes loaded from disk.", status.space_loads());
    single("cpu_seconds_total", "CPU time.", absl::ToDoubleSeconds(FromProto(status.cpu_time())));
    single("open_streams", "Open streams.", status.open_streams());
    single("loaded_spaces", "Spaces whose indexes are in memory.", status.loaded_spaces());
    single("resident_bytes", "Resident memory.", status.resident_bytes());
    single("disk_bytes", "The size of the data folder.", status.disk_bytes());
    single("store_damaged", "1 once damage has been found.", status.damage().empty() ? 0 : 1);
    single("backup_failed", "1 if the latest scheduled backup failed.",
           status.backup_failure().empty() ? 0 : 1);
    single("last_backup_timestamp_seconds", "When the newest backup was verified; 0 for never.",
           status.last_backup_time().seconds());
    return families;
  }

 private:
  const Core& core_;
};

struct Metrics::Parts {
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls =
      prometheus::BuildCounter()
          .Name("earwitness_calls_total")
          .Help("Calls that ended, by method and status.")
          .Register(*registry);
  prometheus::Family<prometheus::Histogram>& call_seconds =
      prometheus::BuildHistogram()
          .Name("earwitness_call_seconds")
          .Help("How long calls took, by method.")
          .Register(*registry);
  prometheus::Family<prometheus::Counter>& abstentions =
      prometheus::BuildCounter()
          .Name("earwitness_abstentions_total")
          .Help("Questions left unanswered, by reason.")
          .Register(*registry);
  prometheus::Family<prometheus::Counter>& llm_questions =
      prometheus::BuildCounter()
          .Name("earwitness_llm_questions_total")
          .Help("Questions that the operator's LLM could read, by what came of them.")
          .Register(*registry);
  std::shared_ptr<Readings> readings;
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : parts_(std::make_unique<Parts>()) {}
Metrics::~Metrics() = default;

absl::Status Metrics::Serve(const std::string& address, const Core& core) {
  try {
    parts_->exposer = std::make_unique<prometheus::Exposer>(address, /*num_threads=*/1);
  } catch (const std::exception&) {
    return absl::UnavailableError(absl::StrCat("--metrics-listen: cannot listen on ", address,
                                               "; it must be a free port, as in 127.0.0.1:9373"));
  }
  parts_->readings = std::make_shared<Readings>(core);
  parts_->exposer->RegisterCollectable(parts_->registry);
  parts_->exposer->RegisterCollectable(parts_->readings);
  return absl::OkStatus();
}

void Metrics::Stop() { parts_->exposer.reset(); }

void Metrics::CountCall(std::string_view method, absl::StatusCode code, absl::Duration time) {
  const std::string name(method);
  parts_->calls.Add({{"method", name}, {"code", absl::StatusCodeToString(code)}}).Increment();
  parts_->call_seconds
      .Add({{"method", name}},
           prometheus::Histogram::BucketBoundaries{0.005, 0.01, 0.025, 0.05, 0.15, 0.5, 1, 5, 30})
      .Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountLlmQuestion(std::string_view outcome) {
  parts_->llm_questions.Add({{"outcome", std::string(outcome)}}).Increment();
}

void Metrics::CountAbstention(std::string_view reason) {
  parts_->abstentions.Add({{"reason", std::string(reason)}}).Increment();
}

}  // namespace earwitness
