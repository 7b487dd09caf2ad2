#include "server/rpc/core.h"

#include "server/llm/llm_reader.h"
#include "server/recall/recall.h"
#include "server/rpc/idle_worker.h"

namespace earwitness {
namespace {

// Against a busy question thread, the kernel then gives an ingest thread a quarter of a core.
constexpr int kIngestNiceness = 5;

Ingest::Options IngestOptions(Core& core) {
  Ingest::Options options;
  options.second_opinion = core.settings.second_opinion;
  options.idle_second_opinion = core.settings.second_recognizer;
  options.sound_threshold = core.settings.sound_threshold;
  options.overloaded = [&core] { return core.ingest_workers.queued() > 2 * core.settings.workers; };
  return options;
}

}  // namespace

Core::Core(const Settings& settings, Store& store, const Models& models)
    : settings(settings),
      store(store),
      models(models),
      ingest(store, models, IngestOptions(*this)),
      recall(std::make_unique<Recall>(models)),
      stream_quota("open streams", "--max-streams", settings.max_streams,
                   settings.max_streams_per_space),
      watch_quota("open watches", "--max-streams", settings.max_streams,
                  settings.max_streams_per_space),
      question_quota("questions waiting", "--max-queued-calls", settings.max_queued_calls,
                     settings.max_queued_calls_per_space),
      ingest_quota("writes waiting", "--max-queued-calls", settings.max_queued_calls,
                   settings.max_queued_calls_per_space),
      rate_limiter(settings.max_calls_per_second),
      question_workers(settings.workers, 0),
      ingest_workers(settings.workers, kIngestNiceness),
      idle_worker([this](const std::stop_token& stop) { UseIdleTime(*this, stop); }) {}

Core::~Core() = default;

}  // namespace earwitness
