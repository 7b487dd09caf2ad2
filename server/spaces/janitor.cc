#include "server/spaces/janitor.h"

#include <algorithm>

#include "models/models.h"
#include "server/spaces/model_change.h"
#include "server/spaces/retention.h"
#include "server/speakers/voice_changes.h"
#include "storage/cluster/cluster.h"

namespace earwitness {
namespace {

// Looking for lapsed voices loads every space, so it waits until the daemon has warmed up.
const int64_t kFirstLapseUs = absl::ToInt64Microseconds(absl::Hours(1));
const int64_t kLapseIntervalUs = absl::ToInt64Microseconds(absl::Hours(24));
const int64_t kOverduePurgeUs = absl::ToInt64Microseconds(absl::Minutes(1));

}  // namespace

Janitor::Janitor(Store& store, const TextEncoder& encoder, absl::Duration purge_delay)
    : store_(store),
      encoder_(encoder),
      purge_delay_us_(absl::ToInt64Microseconds(purge_delay)),
      lapse_stamp_(store.Stamp() + kFirstLapseUs) {
  // Restarts must not put a purge off for ever.
  if (store.NeedsPurge()) purge_stamp_ = store.Stamp() + std::min(purge_delay_us_, kOverduePurgeUs);
}

absl::Status Janitor::Tick() {
  const int64_t now = store_.Stamp();
  const bool lapse = now >= lapse_stamp_;
  if (lapse) lapse_stamp_ = now + kLapseIntervalUs;

  absl::Status first_error;
  const auto note = [&](const absl::Status& status) {
    if (!absl::IsNotFound(status)) first_error.Update(status);  // Not found: deleted meanwhile.
  };
  bool reembedded = false;
  const auto tend = [&](const Cluster::Chore& chore) {
    note(Expire(store_, chore.space));
    if (chore.look) {
      note(chore.space.Write([&](const SpaceView& view) { return LapseUnnamedVoices(view, now); })
               .status());
    }
    if (chore.embed && !reembedded && NeedsReembedding(chore.space.head(), encoder_)) {
      note(ReembedSome(chore.space, encoder_));
      reembedded = true;
    }
  };
  if (Cluster* cluster = store_.cluster()) {
    note(cluster->ForEachChore(encoder_.model_id(), absl::Microseconds(kLapseIntervalUs), tend));
  } else {
    for (const std::shared_ptr<Space>& space : store_.Spaces()) tend({*space, lapse, true});
  }

  note(store_.Tend());

  purge_stamp_ = store_.NeedsPurge() ? std::min(purge_stamp_, now + purge_delay_us_) : kNever;
  if (now >= purge_stamp_) {
    note(store_.Purge());
    purge_stamp_ = kNever;
  }
  return first_error;
}

}  // namespace earwitness
