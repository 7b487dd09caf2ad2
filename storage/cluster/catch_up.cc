// The parts of `Cluster` that keep its caches up to date.
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "storage/cluster/cluster.h"
#include "storage/cluster/news.h"
#include "storage/cluster/remote.h"
#include "storage/db/keyring.h"

namespace earwitness {
namespace {

constexpr size_t kHeadsAtOnce = 500;
constexpr int kMostLoadsForAWrite = 4;

}  // namespace

absl::StatusOr<Moment> Refresh(Store& store, std::string_view name) {
  if (store.cluster() == nullptr) return Moment();
  return store.cluster()->Refresh(name);
}

absl::StatusOr<Moment> Cluster::Refresh(std::string_view name) {
  std::vector<std::string> names;
  if (!name.empty()) names.emplace_back(name);
  ASSIGN_OR_RETURN(const std::vector<postgres::SpaceRow> rows, RefreshNamed(names));
  for (const postgres::SpaceRow& row : rows) {
    if (row.id != kSystemSpace) return Moment{row.id, row.version.first, row.forgets};
  }
  return Moment();
}

absl::StatusOr<std::vector<postgres::SpaceRow>> Cluster::RefreshNamed(
    const std::vector<std::string>& names) {
  std::vector<std::string> hashes = {""};
  for (const std::string& name : names) hashes.push_back(NameHash(*store_.database_, name));
  ASSIGN_OR_RETURN(std::vector<postgres::SpaceRow> rows, postgres::SpacesNamed(session_, hashes));
  absl::flat_hash_map<uint64_t, const postgres::SpaceRow*> seen;
  for (const postgres::SpaceRow& row : rows) {
    seen[row.id] = &row;
    Follow(row);
  }
  RETURN_IF_ERROR(CatchUp(*store_.system_, seen[kSystemSpace]));
  for (const std::string& name : names) {
    const std::shared_ptr<Space> space = IfMet(name);
    if (space) RETURN_IF_ERROR(CatchUp(*space, seen[space->head().id()]));
  }
  return rows;
}

absl::Status Cluster::RefreshAll() {
  ASSIGN_OR_RETURN(const std::vector<postgres::SpaceRow> rows, postgres::AllSpaces(session_));
  absl::flat_hash_map<uint64_t, const postgres::SpaceRow*> unmet;
  for (const postgres::SpaceRow& row : rows) unmet[row.id] = &row;
  unmet.erase(kSystemSpace);
  std::vector<uint64_t> ids;
  for (const std::shared_ptr<Space>& space : store_.Spaces()) {
    const auto entry = unmet.extract(space->head().id());
    if (!entry || space->IfLoaded()) {
      RETURN_IF_ERROR(CatchUp(*space, entry ? entry.mapped() : nullptr));
      continue;
    }
    const absl::MutexLock lock(space->mutex_);
    if (space->version_ != entry.mapped()->version) ids.push_back(entry.key());
  }
  for (const auto& [id, row] : unmet) ids.push_back(id);
  for (size_t from = 0; from < ids.size(); from += kHeadsAtOnce) {
    const std::vector<uint64_t> some(ids.begin() + from,
                                     ids.begin() + std::min(from + kHeadsAtOnce, ids.size()));
    ASSIGN_OR_RETURN(const auto heads, postgres::ReadHeads(session_, some));
    for (const postgres::SealedHead& sealed : heads) {
      // One space's damage must not hide the others.
      const absl::Status met = Meet(sealed).status();
      if (!absl::IsDataLoss(met)) RETURN_IF_ERROR(met);
    }
  }
  return absl::OkStatus();
}

std::shared_ptr<Space> Cluster::IfMet(std::string_view name) const {
  const absl::ReaderMutexLock lock(store_.mutex_);
  const auto found = store_.spaces_.find(name);
  return found == store_.spaces_.end() ? nullptr : found->second;
}

absl::StatusOr<std::shared_ptr<Space>> Cluster::Meet(std::string_view name) {
  ASSIGN_OR_RETURN(const auto heads,
                   postgres::ReadHeads(session_, NameHash(*store_.database_, name)));
  if (heads.empty()) return std::shared_ptr<Space>();
  return Meet(heads[0]);
}

absl::StatusOr<std::shared_ptr<Space>> Cluster::Meet(const postgres::SealedHead& sealed) {
  ASSIGN_OR_RETURN(const stored::Head head, OpenSealedHead(*store_.database_, sealed));
  Follow(sealed.row);
  const auto fresh = std::make_shared<Space>(store_, head);
  fresh->version_ = sealed.row.version;
  const auto enter = [&] {
    const absl::MutexLock lock(store_.mutex_);
    return store_.spaces_.try_emplace(head.name(), fresh).first->second;
  };
  std::shared_ptr<Space> space = enter();
  if (space == fresh) return space;
  {
    // A space with no index needs only its head.
    const absl::MutexLock writer(space->writer_);
    const absl::MutexLock lock(space->mutex_);
    if (!space->loaded_ && space->head_.id() == head.id() &&
        space->version_.first < sealed.row.version.first) {
      space->head_ = head;
      space->version_ = sealed.row.version;
    }
  }
  // This drops an older space of the same name.
  RETURN_IF_ERROR(CatchUp(*space, &sealed.row));
  return enter();
}

void Cluster::Follow(const postgres::SpaceRow& row) {
  store_.clock_.Reach(row.stamp + 1);
  // Into the next millisecond, at random, so that two daemons that follow one do not meet.
  constexpr uint64_t kRandomBits = (1 << 20) - 1;
  for (uint64_t last = store_.last_id_; last < row.last_id;) {
    const uint64_t later =
        (row.last_id | kRandomBits) + 1 + (ReadNumber(NewHashKey()) & kRandomBits);
    if (store_.last_id_.compare_exchange_weak(last, later)) break;
  }
}

postgres::Version Cluster::VersionOf(const Space& space) {
  const absl::MutexLock lock(space.mutex_);
  return space.version_;
}

absl::Status Cluster::CatchUp(Space& space, const postgres::SpaceRow* seen) {
  const auto current = [&] { return seen != nullptr && VersionOf(space) == seen->version; };
  if (current()) return absl::OkStatus();
  {
    const absl::MutexLock writer(space.writer_);
    if (current() || space.deleted_) return absl::OkStatus();
    const postgres::Version since = space.IfLoaded() ? VersionOf(space) : postgres::Version();
    ASSIGN_OR_RETURN(const postgres::News news,
                     postgres::ReadNews(session_, space.head().id(), since));
    const absl::Status absorbed = Absorb(space, news);
    if (!space.deleted_) RETURN_IF_ERROR(absorbed);
  }
  store_.Trim(space);
  return absl::OkStatus();
}

absl::StatusOr<Cluster::Transaction> Cluster::BeginLoad(Space& space) {
  postgres::News news;
  ASSIGN_OR_RETURN(Transaction snapshot,
                   postgres::BeginSnapshot(session_, space.head().id(), {}, news));
  RETURN_IF_ERROR(Absorb(space, news));
  return snapshot;
}

absl::StatusOr<Cluster::Transaction> Cluster::BeginWrite(Space& space) {
  for (int loads = 0; loads < kMostLoadsForAWrite; ++loads) {
    // Before the turn, so that no other daemon waits for it.
    RETURN_IF_ERROR(space.Loaded().status());
    postgres::News news;
    ASSIGN_OR_RETURN(Transaction turn,
                     postgres::BeginTurn(session_, space.head().id(), VersionOf(space), news));
    RETURN_IF_ERROR(Absorb(space, news));
    if (space.IfLoaded()) return turn;
  }
  return absl::UnavailableError("other daemons are changing the space too fast to follow");
}

absl::Status Cluster::Absorb(Space& space, const postgres::News& news) {
  if (!news.row) return Retire(space);
  Follow(*news.row);
  if (news.row->version == VersionOf(space)) return absl::OkStatus();
  if (const std::shared_ptr<LoadedSpace> loaded = space.IfLoaded()) {
    const absl::MutexLock readers(loaded->mutex);
    loaded->stale = !news.whole || !ApplyNews(*store_.database_, news, *loaded).value_or(false);
    space.Keep(loaded->stale ? nullptr : loaded);
    if (!loaded->stale) {
      const absl::MutexLock lock(space.mutex_);
      space.head_ = loaded->index.head();
      space.version_ = news.row->version;
      return absl::OkStatus();
    }
  }
  if (&space == store_.system_.get()) kept_out_sequence_.reset();
  ASSIGN_OR_RETURN(const auto heads, postgres::ReadHeads(session_, std::vector{news.row->id}));
  if (heads.empty()) return Retire(space);
  ASSIGN_OR_RETURN(stored::Head head, OpenSealedHead(*store_.database_, heads[0]));
  const absl::MutexLock lock(space.mutex_);
  space.head_ = std::move(head);
  space.version_ = heads[0].row.version;
  return absl::OkStatus();
}

absl::Status Cluster::Retire(Space& space) {
  if (&space == store_.system_.get()) {
    return absl::UnavailableError("the database no longer holds the store");
  }
  if (const std::shared_ptr<LoadedSpace> loaded = space.IfLoaded()) {
    const absl::MutexLock readers(loaded->mutex);
    loaded->stale = true;
    space.Keep(nullptr);
  }
  space.deleted_ = true;
  store_.database_->keyring().Drop(space.head().id());
  const absl::MutexLock lock(store_.mutex_);
  const auto found = store_.spaces_.find(space.name());
  if (found != store_.spaces_.end() && found->second.get() == &space) store_.spaces_.erase(found);
  return absl::NotFoundError(absl::StrCat("space '", space.name(), "' has been deleted"));
}

}  // namespace earwitness
