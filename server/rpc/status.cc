#include "server/rpc/status.h"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "models/runtime/usage.h"
#include "proto/support/proto_time.h"
#include "server/llm/llm_reader.h"
#include "server/rpc/core.h"

namespace earwitness {

std::string_view DaemonVersion() { return EARWITNESS_VERSION; }

v1::GetStatusResponse ReportSetup(const Core& core) {
  v1::GetStatusResponse status;
  status.set_version(DaemonVersion());
  status.set_profile(core.settings.profile);
  status.set_pack(core.models.pack_name());
  status.set_workers(core.settings.workers);
  status.set_llm_url(core.settings.llm.url);
  status.set_llm_model(core.settings.llm.model);
  if (!core.models.notice().empty()) status.add_notices(core.models.notice());
  if (core.settings.second_recognizer && core.models.second_recognizer() == nullptr) {
    status.add_notices(
        "Second opinions are off, and other languages may be taken for English, because the pack "
        "has no second recogniser; "
        "`deploy/run build --second-opinion` adds it.");
  }
  return status;
}

v1::GetStatusResponse ReportLoad(const Core& core) {
  v1::GetStatusResponse status = ReportSetup(core);
  if (const std::string trouble = core.llm ? core.llm->trouble() : ""; !trouble.empty()) {
    status.add_notices(absl::StrCat("The LLM failed: ", trouble, "."));
  }
  *status.mutable_uptime() = ToProto(SystemClocks().Steady() - core.started);
  timespec cpu{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  *status.mutable_cpu_time() = ToProto(absl::DurationFromTimespec(cpu));
  absl::Duration model_cpu;
  for (const ModelUsage& usage : ModelUsageSoFar()) model_cpu += usage.cpu;
  *status.mutable_model_cpu_time() = ToProto(model_cpu);
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  status.set_resident_bytes(resident_pages * sysconf(_SC_PAGESIZE));
  status.set_disk_bytes(core.store.DiskBytes());
  status.set_encrypted(core.store.sealed());
  for (const std::string& damage : core.store.Damage()) status.add_damage(damage);
  if (const auto time = core.backups.last_time())
    *status.mutable_last_backup_time() = ToProto(*time);
  status.set_backup_failure(core.backups.failure());
  for (const std::filesystem::path& folder : core.store.SetAside()) {
    status.add_notices(folder.string() +
                       " holds the files that a repair replaced. Forgetting and encrypting do not "
                       "reach them, so delete it once you no longer need it.");
  }
  status.set_loaded_spaces(core.store.LoadedSpaces());
  status.set_space_loads(core.store.space_loads());
  status.set_open_streams(core.stream_quota.used());
  status.set_queued_tasks(core.ingest_workers.queued() + core.question_workers.queued());
  status.set_shed_calls(core.shed_calls);
  const Ingest::Counters ingest = core.ingest.counters();
  status.set_utterances(ingest.utterances);
  status.set_second_opinions(ingest.second_opinions);
  status.set_waiting_second_opinions(ingest.waiting_second_opinions);
  status.set_shed_second_opinions(ingest.shed_second_opinions);
  return status;
}

}  // namespace earwitness
