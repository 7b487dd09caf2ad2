// The parts of `Cluster` that write.
#include "absl/container/flat_hash_set.h"
#include "storage/cluster/cluster.h"
#include "storage/cluster/news.h"
#include "storage/cluster/remote.h"
#include "storage/db/key_file.h"
#include "storage/db/keyring.h"
#include "storage/new_space.h"

namespace earwitness {
namespace {

// What the server is allowed for a commit, past the timeout.
constexpr absl::Duration kTimeForAStep = absl::Milliseconds(1);
constexpr absl::Duration kTimeForAMegabyte = absl::Seconds(1);

// The effects of a change that needs no index.
absl::StatusOr<Effects> ApplyToHead(const Database& database, const stored::Head& head,
                                    const stored::Change& change) {
  const auto empty = std::make_shared<LoadedSpace>();
  empty->index.head() = head;
  return Apply(SpaceView(database, empty), change);
}

}  // namespace

absl::Status Cluster::Prefetch(uint64_t space, const stored::Change& change) {
  std::vector<std::string> keys;
  const auto want = [&](Table table, uint64_t id) { keys.push_back(MakeKey(space, table, {id})); };
  for (const auto& item : change.add_records()) want(Table::kTombstone, item.record().id());
  for (const auto& voice : change.put_voices()) want(Table::kTombstone, voice.id());
  for (const auto& receipt : change.receipts()) want(Table::kReceipt, receipt.turn_key());
  for (const auto& record : change.update_records()) want(Table::kRecord, record.id());
  for (const RecordId id : change.forget_records()) want(Table::kRecord, id);
  for (const RecordId id : change.expire_records()) want(Table::kRecord, id);
  return session_.Prefetch(keys);
}

absl::StatusOr<postgres::Commit> Cluster::Prepare(Space& space, const stored::Head& head,
                                                  const Batch& batch) {
  postgres::Commit commit{
      .space = head.id(),
      .from = VersionOf(space),
      .last_id = store_.last_id_,
      .stamp = store_.Stamp(),
      .upkeep = UpkeepOf(head),
      .keys = KeysToList(head.id(), batch),
      .longer = batch.steps().size() * kTimeForAStep + (batch.bytes() >> 20) * kTimeForAMegabyte};
  commit.forgets = std::ranges::any_of(batch.steps(), [](const Batch::Step& step) {
    return step.action == Batch::Action::kPut &&
           (TableOf(step.key) == Table::kTombstone || TableOf(step.key) == Table::kFence);
  });
  ASSIGN_OR_RETURN(const Batch sealed, store_.database_->keyring().Seal(batch));
  postgres::AppendWrites(sealed, commit.writes);
  return commit;
}

absl::Status Cluster::Finish(Space& space, postgres::Commit commit) {
  ASSIGN_OR_RETURN(const postgres::Version version, postgres::EndTurn(session_, std::move(commit)));
  const absl::MutexLock lock(space.mutex_);
  space.version_ = version;
  return absl::OkStatus();
}

absl::StatusOr<postgres::Version> Cluster::Write(Space& space, LoadedSpace& loaded,
                                                 Effects& effects) {
  PutVoiceSums(loaded.index, effects);
  for (const Batch::Step& step : loaded.owed.steps()) effects.batch.Add(step);
  ASSIGN_OR_RETURN(postgres::Commit commit, Prepare(space, effects.head, effects.batch));
  if (effects.reload) commit.keys.reset();
  ASSIGN_OR_RETURN(const postgres::Version version, postgres::EndTurn(session_, std::move(commit)));
  loaded.owed = {};
  return version;
}

absl::Status Cluster::Write(Space& space, const Batch& batch) {
  ASSIGN_OR_RETURN(postgres::Commit commit, Prepare(space, space.head(), batch));
  return Finish(space, std::move(commit));
}

absl::Status Cluster::WriteNothing(const Space& space) {
  return postgres::EndEmptyTurn(session_, space.head().id());
}

absl::StatusOr<uint64_t> Cluster::KeptOutId(std::string_view name) {
  const uint64_t sequence = store_.system_->head().sequence();
  if (kept_out_sequence_ != sequence) {
    kept_out_.clear();
    RETURN_IF_ERROR(store_.database_->Scan<stored::KeptOut>(
        MakeKey(kSystemSpace, Table::kKeptOut),
        [&](const stored::KeptOut& kept) { kept_out_[kept.name()] = kept.id(); }));
    kept_out_sequence_ = sequence;
  }
  const auto found = kept_out_.find(name);
  return found == kept_out_.end() ? 0 : found->second;
}

// Creating and deleting a space are commits of the system space, which holds its key and the names
// that are kept out.
absl::Status Cluster::Add(std::string_view name, stored::Settings settings, bool on_purpose) {
  Space& system = *store_.system_;
  const std::string hash = NameHash(*store_.database_, name);
  const absl::MutexLock writer(system.writer_);
  while (true) {
    ASSIGN_OR_RETURN(const Transaction turn, BeginWrite(system));
    ASSIGN_OR_RETURN(const auto existing, postgres::SpacesNamed(session_, {hash}));
    ASSIGN_OR_RETURN(const int64_t spaces, postgres::CountSpaces(session_));
    ASSIGN_OR_RETURN(const uint64_t kept_out, KeptOutId(name));
    RETURN_IF_ERROR(CheckMayCreate(store_.options_, name, !existing.empty(), spaces,
                                   kept_out != 0 && !on_purpose));
    if (kept_out != 0) {
      stored::Change let_in;
      let_in.add_delete_kept_out(kept_out);
      RETURN_IF_ERROR(system.Commit(system.IfLoaded(), std::move(let_in)).status());
      continue;
    }
    stored::Change first = FirstChange(std::move(settings));
    first.set_sequence(1);
    ASSIGN_OR_RETURN(const Effects effects,
                     ApplyToHead(*store_.database_, NewHead(name, store_.NewId()), first));
    ASSIGN_OR_RETURN(postgres::Commit commit, Prepare(system, system.head(), effects.batch));
    postgres::AppendSpace(effects.head.id(), hash, commit.stamp, UpkeepOf(effects.head),
                          commit.writes);
    return Finish(system, std::move(commit));
  }
}

absl::Status Cluster::Delete(std::string_view name, bool keep_out) {
  Space& system = *store_.system_;
  const auto keep = [&](const SpaceView&) -> absl::StatusOr<stored::Change> {
    ASSIGN_OR_RETURN(const uint64_t kept_out, KeptOutId(name));
    return kept_out != 0 ? stored::Change() : KeepOut(name, store_.NewId());
  };
  // First, so that a kill between the two commits cannot leave the name open.
  if (keep_out) RETURN_IF_ERROR(system.Write(keep).status());
  {
    const absl::MutexLock writer(system.writer_);
    ASSIGN_OR_RETURN(const Transaction turn, BeginWrite(system));
    ASSIGN_OR_RETURN(const auto heads,
                     postgres::ReadHeads(session_, NameHash(*store_.database_, name)));
    if (heads.empty()) return keep_out ? absl::OkStatus() : NoSuchSpace(name);
    // Even a space whose head is damaged can be deleted.
    stored::Head head = OpenSealedHead(*store_.database_, heads[0]).value_or(stored::Head());
    head.set_id(heads[0].row.id);
    stored::Change change;
    change.set_delete_space(true);
    ASSIGN_OR_RETURN(const Effects effects, ApplyToHead(*store_.database_, head, change));
    ASSIGN_OR_RETURN(postgres::Commit commit, Prepare(system, system.head(), effects.batch));
    commit.longer += (head.record_count() + heads[0].row.version.first) * kTimeForAStep;
    RETURN_IF_ERROR(Finish(system, std::move(commit)));
    if (!IfMet(name)) store_.database_->keyring().Drop(head.id());
  }
  // Should this fail, the next call drops the cache.
  Refresh(name).IgnoreError();
  return absl::OkStatus();
}

absl::Status Cluster::ChangeKey(const std::filesystem::path& key_file) {
  ASSIGN_OR_RETURN(const std::string key, ReadKeyFile(key_file, {}));
  Space& system = *store_.system_;
  Keyring& keyring = store_.database_->keyring();
  const absl::MutexLock writer(system.writer_);
  ASSIGN_OR_RETURN(const Transaction turn, BeginWrite(system));
  const std::string prefix = MakeKey(kSystemSpace, Table::kSpaceKey);
  absl::flat_hash_set<std::string> stored;
  bool opened = true;
  RETURN_IF_ERROR(session_.Scan(prefix, PrefixEnd(prefix), [&](auto name, auto wrapped) {
    stored.emplace(name);
    opened = keyring.Unwrap(name, wrapped);
    return opened;
  }));
  if (!opened) return store_.database_->ReportDamage("a space's key has been altered");
  // The keyring may still hold the keys of spaces that others have deleted.
  const Batch all = keyring.Rewrap(key);
  Batch rewrapped;
  for (const Batch::Step& step : all.steps()) {
    if (stored.contains(step.key)) rewrapped.Add(step);
  }
  ASSIGN_OR_RETURN(postgres::Commit commit, Prepare(system, system.head(), {}));
  postgres::AppendWrites(rewrapped, commit.writes);
  commit.longer = stored.size() * kTimeForAStep;
  // Every daemon then reads the system space's key again, and so finds out.
  commit.keys.reset();
  return Finish(system, std::move(commit));
}

}  // namespace earwitness
