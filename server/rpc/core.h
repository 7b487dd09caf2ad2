#ifndef EARWITNESS_SERVER_RPC_CORE_H_
#define EARWITNESS_SERVER_RPC_CORE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>

#include "server/access/limits.h"
#include "server/ingest/ingest.h"
#include "server/rpc/metrics.h"
#include "server/rpc/open_streams.h"
#include "server/rpc/settings.h"
#include "server/rpc/worker_pool.h"
#include "storage/store.h"

namespace earwitness {

class LlmReader;
class Models;
class Recall;

// What the handlers share. Every member is thread-safe.
struct Core {
  // The arguments must outlive it.
  Core(const Settings& settings, Store& store, const Models& models);
  ~Core();

  const Settings& settings;
  Store& store;
  const Models& models;
  const absl::Duration started = SystemClocks().Steady();
  std::atomic<bool> stopping = false;
  std::atomic<int64_t> shed_calls = 0;

  Ingest ingest;
  const std::unique_ptr<const Recall> recall;
  // Null if the operator named none. It is set before the first call.
  std::unique_ptr<LlmReader> llm;
  Metrics metrics;
  Backups backups{store, settings.backups};
  Quota stream_quota;
  Quota watch_quota;
  Quota question_quota;
  Quota ingest_quota;
  RateLimiter rate_limiter;
  OpenStreams streams;
  // Last, so that their tasks end before the rest does. The ingest workers run at a lower priority.
  WorkerPool question_workers;
  WorkerPool ingest_workers;
  std::jthread idle_worker;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_CORE_H_
