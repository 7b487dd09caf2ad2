// The parts of `Cluster` that open it, and that work in the background.
#include "storage/cluster/cluster.h"

#include "storage/cluster/presences.h"
#include "storage/cluster/remote.h"
#include "storage/postgres/upkeep.h"

namespace earwitness {
namespace {

constexpr absl::Duration kClockSavedEvery = absl::Seconds(10);
constexpr absl::Duration kTendedEvery = absl::Minutes(1);

// Whether daemons were running until now, and the server's clock has not jumped, so that the age
// of the saved stamp can be believed.
bool IsRecent(const postgres::ClockRow& clock) {
  return clock.age >= absl::ZeroDuration() && clock.age <= absl::Minutes(1);
}

}  // namespace

Cluster::Cluster(Store& store, postgres::Session& session)
    : store_(store),
      session_(session),
      presences_(std::make_unique<Presences>(*store.database_, session)) {}

Cluster::~Cluster() = default;

absl::StatusOr<std::unique_ptr<Store>> Cluster::Open(Store::Options options) {
  ASSIGN_OR_RETURN(Remote remote, OpenRemote(options));
  ASSIGN_OR_RETURN(const postgres::ClockRow clock, postgres::ReadClock(*remote.session));
  const absl::Duration running = IsRecent(clock) ? clock.age : absl::ZeroDuration();
  stored::Meta meta;
  meta.set_stamp(clock.stamp + absl::ToInt64Microseconds(running));
  meta.set_time_us(absl::ToUnixMicros(options.clocks->Wall() - clock.age + running));
  meta.set_downtime_us(clock.downtime_us);

  std::unique_ptr<Store> store(new Store(std::move(options), std::move(remote.database), meta));
  store->cluster_.reset(new Cluster(*store, *remote.session));
  store->system_ = std::make_shared<Space>(*store, stored::Head());
  RETURN_IF_ERROR(store->system_->Read().status());
  RETURN_IF_ERROR(store->cluster_->Poll({}));
  store->started_ = true;
  return store;
}

absl::Status Cluster::Poll(const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const postgres::ClockRow clock, postgres::ReadClock(session_));
  store_.clock_.Reach(clock.stamp + (IsRecent(clock) ? absl::ToInt64Microseconds(clock.age) : 0));
  // One space's damage is for its own calls to report.
  const absl::Status refreshed = RefreshNamed(names).status();
  if (names.empty() || !absl::IsDataLoss(refreshed)) RETURN_IF_ERROR(refreshed);
  // A server whose disk is full still serves reads.
  if (!IsRecent(clock) || clock.age >= kClockSavedEvery) SaveClock().IgnoreError();
  presences_->Flush().IgnoreError();
  return absl::OkStatus();
}

absl::Status Cluster::SaveClock() {
  const stored::Meta meta = store_.clock_.Save();
  return postgres::SaveClock(session_, {meta.stamp(), meta.downtime_us()}, /*durably=*/false);
}

std::string Cluster::trouble() const { return session_.pool().trouble(); }

int64_t Cluster::failed_reads() const { return session_.failures(); }

int64_t Cluster::DiskBytes() { return postgres::TableBytes(session_).value_or(0); }

absl::Status Cluster::Tend() {
  if (store_.Stamp() < next_tend_stamp_) return absl::OkStatus();
  next_tend_stamp_ = store_.Stamp() + absl::ToInt64Microseconds(kTendedEvery);
  std::vector<std::string> loaded;
  for (const std::shared_ptr<Space>& space : store_.Spaces()) {
    if (space->memory_bytes_ > 0) loaded.push_back(space->name());
  }
  RETURN_IF_ERROR(RefreshNamed(loaded).status());
  return presences_->DropLapsed();
}

absl::Status Cluster::ForEachChore(std::string_view text_model_id, absl::Duration look_every,
                                   absl::FunctionRef<void(const Chore&)> visit) {
  const int64_t now = store_.Stamp();
  const postgres::Due due{now, now - absl::ToInt64Microseconds(look_every),
                          TextModelNumber(text_model_id)};
  if (!adopted_text_model_) RETURN_IF_ERROR(postgres::AdoptTextModel(session_, due.text_model));
  adopted_text_model_ = true;
  const auto take_up = [&](uint64_t id) -> absl::Status {
    ASSIGN_OR_RETURN(const postgres::Claim claim, postgres::ClaimSpace(session_, id, due));
    if (!claim.lock) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto heads, postgres::ReadHeads(session_, std::vector{id}));
    if (heads.empty()) return absl::OkStatus();
    if (claim.look) RETURN_IF_ERROR(postgres::MarkLooked(session_, id, now));
    ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, Meet(heads[0]));
    visit({*space, claim.look, claim.embed});
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const std::vector<uint64_t> ids, postgres::DueSpaces(session_, due));
  absl::Status first_error;
  for (const uint64_t id : ids) first_error.Update(take_up(id));
  return first_error;
}

}  // namespace earwitness
