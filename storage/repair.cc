#include "storage/repair.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/head.h"
#include "storage/index/ids.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

// Whether `value` is what its table holds.
bool Parses(Table table, std::string_view value) {
  const auto as = [&](auto message) { return message.ParseFromString(value); };
  if (table == Table::kRecord) return as(stored::Record());
  if (table == Table::kReceipt) return as(stored::Receipt());
  if (table == Table::kHead || table == Table::kIdentity || table == Table::kSettings) {
    return as(stored::Head());
  }
  if (table == Table::kFence) return as(stored::Fence());
  if (table == Table::kForgottenRange) return as(stored::Source());
  if (table == Table::kToken) return as(stored::Token());
  if (table == Table::kListening) return as(stored::Listening());
  if (table == Table::kMeta) return as(stored::Meta());
  if (table == Table::kKeptOut) return as(stored::KeptOut());
  if (table == Table::kStream) return as(stored::Stream());
  if (table == Table::kSound) return as(stored::TaughtSound());
  return table != Table::kVoice || as(stored::Voice());
}

absl::Status CheckSpace(const Database& database, uint64_t space, CheckReport& report) {
  int64_t records = 0;
  bool parsed = true;
  RETURN_IF_ERROR(database.Scan(SpacePrefix(space), [&](auto key, auto value) {
    parsed &= Parses(TableOf(key), value);
    records += TableOf(key) == Table::kRecord;
  }));
  if (!parsed) return database.ReportDamage("a stored value cannot be read");
  if (space == kSystemSpace) return absl::OkStatus();
  ++report.spaces;
  report.records += records;
  ASSIGN_OR_RETURN(const StoredHead stored, ReadHead(database, space));
  if (stored.head.name().empty()) return database.ReportDamage("a space has lost its name");
  if (records == stored.head.record_count()) return absl::OkStatus();
  return database.ReportDamage(
      absl::StrCat("a space holds ", records, " of its ", stored.head.record_count(), " records"));
}

std::string Counted(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

// Makes a salvaged database consistent, and tells what became of it.
class Mender {
 public:
  Mender(Database& database, const Salvaged& salvaged, std::vector<std::string>& lines)
      : database_(database), salvaged_(salvaged), lines_(lines) {}

  absl::Status Run() {
    TellOfFiles();
    ASSIGN_OR_RETURN(const std::vector<uint64_t> spaces, database_.SpaceIds());
    ASSIGN_OR_RETURN(const auto deleted, Tombstones(kSystemSpace));
    RETURN_IF_ERROR(database_.Scan(MakeKey(kSystemSpace, Table::kPurge), [&](auto key, auto) {
      purge_marks_[NumberOf(key, 0)] = NumberOf(key, 1);
    }));
    for (const uint64_t space : spaces) {
      RETURN_IF_ERROR(Sweep(space));
      if (space != kSystemSpace) RETURN_IF_ERROR(MendSpace(space, deleted.contains(space)));
    }
    lines_.push_back(absl::StrCat("Saved ", Counted(saved_records_, "record"), " in ",
                                  Counted(saved_spaces_, "space"), "."));
    RETURN_IF_ERROR(MendClock());
    return MendAccess();
  }

 private:
  bool LostAnything() const {
    return !salvaged_.damaged_files.empty() || salvaged_.lost_last_commits > 0 ||
           salvaged_.lost_earlier_commits || !salvaged_.witnessed;
  }

  void TellOfFiles() {
    if (!salvaged_.damaged_files.empty()) {
      lines_.push_back(absl::StrCat("Could read only part of ",
                                    absl::StrJoin(salvaged_.damaged_files, ", "), "."));
    }
    if (salvaged_.lost_last_commits > 0) {
      lines_.push_back(absl::StrCat("Lost the last ",
                                    Counted(salvaged_.lost_last_commits, "change"),
                                    ", with any records that they added."));
    }
    if (salvaged_.lost_earlier_commits) lines_.emplace_back("Lost some earlier changes.");
    if (!salvaged_.witnessed) {
      lines_.emplace_back("Nothing says how many changes there were, so the last may be lost.");
    }
    if (LostAnything()) {
      lines_.emplace_back("A record that a lost change corrected is as it was before.");
    }
  }

  absl::StatusOr<absl::flat_hash_set<uint64_t>> Tombstones(uint64_t space) const {
    absl::flat_hash_set<uint64_t> ids;
    RETURN_IF_ERROR(database_.Scan(MakeKey(space, Table::kTombstone),
                                   [&](auto key, auto) { ids.insert(NumberOf(key, 0)); }));
    return ids;
  }

  // Drops what is derived, what cannot be read, and the small things that were deleted.
  absl::Status Sweep(uint64_t space) {
    ASSIGN_OR_RETURN(const auto forgotten, Tombstones(space));
    Batch batch;
    RETURN_IF_ERROR(database_.Scan(SpacePrefix(space), [&](auto key, auto value) {
      const Table table = TableOf(key);
      const bool in_doubt =
          table == Table::kListening ||
          (!salvaged_.spare_whole && (table == Table::kToken || table == Table::kKeptOut ||
                                      table == Table::kVoice || table == Table::kSound));
      if (table == Table::kBlock || table == Table::kColumn || table == Table::kPurge ||
          (in_doubt && forgotten.contains(NumberOf(key, 0))) || !Parses(table, value)) {
        batch.Delete(key);
      }
    }));
    return database_.Write(batch);
  }

  absl::Status MendSpace(uint64_t space, bool deleted) {
    ASSIGN_OR_RETURN(StoredHead stored, ReadHead(database_, space));
    stored::Head& head = stored.head;
    // All that format 1 keeps of a deletion is a purge mark from after the space's last change.
    deleted |= stored.unsplit && purge_marks_[space] > head.sequence();
    const int64_t expected = head.record_count();
    Batch batch;
    int64_t forgotten = 0;
    if (!deleted) RETURN_IF_ERROR(MendRecords(head, forgotten, batch));
    if (deleted || (head.name().empty() && head.record_count() == 0)) {
      if (!deleted) lines_.emplace_back("Lost a whole space, with its name.");
      batch.DeleteSpace(space);
      batch.Put(MakeKey(kSystemSpace, Table::kTombstone, {space}), "");
      return database_.Write(batch);
    }
    if (head.name().empty() || !names_.insert(head.name()).second) {
      head.set_name("recovered-" + FormatId(space));
      if (head.hash_key().empty()) head.set_hash_key(NewHashKey());
      Tell(head, "lost its own name");
    }
    if (!head.has_settings()) {
      head.mutable_settings()->set_time_zone("UTC");
      Tell(head, "lost its settings, and keeps everything for ever until its policy is set");
    }
    // Every change stores the totals, with a sequence from 1.
    if (head.sequence() == 0) {
      Tell(head, absl::StrCat("lost its count of records, so any number may be missing. It has ",
                              Counted(head.record_count(), "record"), " left"));
    } else if (const int64_t lost = expected - head.record_count() - forgotten; lost > 0) {
      Tell(head, absl::StrCat("lost at least ", Counted(lost, "record")));
    }
    if (forgotten > 0) {
      Tell(head, absl::StrCat("had lost the forgetting of ", Counted(forgotten, "record"),
                              ", which is done again"));
    }
    ++saved_spaces_;
    saved_records_ += head.record_count();
    head.set_sequence(head.sequence() + 1);
    head.clear_next_expiry_stamp();
    head.clear_text_model_id();
    PutIdentity(head, batch);
    PutSettings(head, batch);
    PutTotals(head, batch);
    return database_.Write(batch);
  }

  // Removes the records that have tombstones, makes the rest agree with their audio and receipts,
  // and counts them into `head`.
  absl::Status MendRecords(stored::Head& head, int64_t& forgotten, Batch& batch) {
    const uint64_t space = head.id();
    ASSIGN_OR_RETURN(const auto tombstones, Tombstones(space));
    absl::flat_hash_map<RecordId, int64_t> audio;
    RETURN_IF_ERROR(database_.Scan(MakeKey(space, Table::kAudio), [&](auto key, auto value) {
      audio[NumberOf(key, 0)] = std::ssize(value);
    }));
    absl::flat_hash_set<RecordId> kept;
    absl::flat_hash_set<uint64_t> forgotten_turns;
    int64_t bytes = 0;
    const auto visit = [&](const stored::Record& found) {
      const std::string key = MakeKey(space, Table::kRecord, {found.id()});
      if (tombstones.contains(found.id())) {
        ++forgotten;
        if (found.source().turn_key() != 0) forgotten_turns.insert(found.source().turn_key());
        return batch.Delete(key);
      }
      stored::Record record = found;
      if (record.has_audio() && !audio.contains(record.id())) {
        record.set_has_audio(false);
        batch.Put(key, record);
      }
      if (record.has_audio()) bytes += audio.extract(record.id()).mapped();
      bytes += static_cast<int64_t>(record.ByteSizeLong());
      kept.insert(record.id());
      newest_stamp_ = std::max(newest_stamp_, record.receive_stamp());
    };
    RETURN_IF_ERROR(database_.Scan<stored::Record>(MakeKey(space, Table::kRecord), visit));
    for (const auto& [id, size] : audio) batch.Delete(MakeKey(space, Table::kAudio, {id}));
    head.set_record_count(std::ssize(kept));
    head.set_storage_bytes(bytes);

    RETURN_IF_ERROR(database_.Scan<stored::Receipt>(
        MakeKey(space, Table::kReceipt), [&](const stored::Receipt& receipt) {
          const auto any_in = [&](const auto& ids) {
            return std::ranges::any_of(receipt.record_ids(),
                                       [&](auto id) { return ids.contains(id); });
          };
          if (receipt.forgotten()) {
            forgotten_turns.erase(receipt.turn_key());
          } else if (any_in(tombstones)) {
            forgotten_turns.insert(receipt.turn_key());
          } else if (!receipt.record_ids().empty() && !any_in(kept)) {
            // Without its receipt, a lost turn can be imported again.
            batch.Delete(MakeKey(space, Table::kReceipt, {receipt.turn_key()}));
          }
        }));
    for (const uint64_t turn : forgotten_turns) {
      const std::string key = MakeKey(space, Table::kReceipt, {turn});
      ASSIGN_OR_RETURN(const auto old, database_.Get<stored::Receipt>(key));
      stored::Receipt receipt = old.value_or(stored::Receipt());
      receipt.set_turn_key(turn);
      receipt.set_forgotten(true);
      receipt.clear_content_key();
      batch.Put(key, receipt);
    }
    return absl::OkStatus();
  }

  // The age clock must not be behind any record.
  absl::Status MendClock() {
    const std::string key = MakeKey(kSystemSpace, Table::kMeta);
    ASSIGN_OR_RETURN(const auto saved, database_.Get<stored::Meta>(key));
    stored::Meta meta = saved.value_or(stored::Meta());
    meta.set_stamp(std::max(meta.stamp(), newest_stamp_));
    Batch batch;
    batch.Put(key, meta);
    return database_.Write(batch);
  }

  absl::Status MendAccess() {
    if (salvaged_.restored_tokens + salvaged_.restored_revocations > 0) {
      lines_.push_back(absl::StrCat(
          "Brought back ", Counted(salvaged_.restored_tokens, "lost token"), " and ",
          Counted(salvaged_.restored_revocations, "lost revocation"), " from the spare copy."));
    }
    if (salvaged_.spare_whole || !LostAnything()) {
      lines_.emplace_back("Every forget, opt-out, token and revocation still holds.");
      return absl::OkStatus();
    }
    lines_.emplace_back(
        "There is no whole spare copy, so forgets, opt-outs, tokens and revocations may be lost. "
        "Make the recent ones again, and check `earwitness tokens`.");
    int tokens = 0;
    RETURN_IF_ERROR(
        database_.Scan(MakeKey(kSystemSpace, Table::kToken), [&](auto, auto) { ++tokens; }));
    if (tokens > 0) return absl::OkStatus();
    lines_.emplace_back(
        "Since the store may have had tokens, every call now needs one. Make the first with "
        "`earwitnessd --create-operator-token`.");
    // No secret has an empty hash.
    stored::Token lock;
    lock.set_id(1);
    lock.set_description("left by --repair to keep the daemon closed; it opens nothing");
    lock.add_spaces("*");
    lock.set_create_time_us(absl::ToUnixMicros(absl::Now()));
    Batch batch;
    batch.Put(MakeKey(kSystemSpace, Table::kToken, {lock.id()}), lock);
    return database_.Write(batch);
  }

  void Tell(const stored::Head& head, std::string_view what) {
    lines_.push_back(absl::StrCat("Space '", head.name(), "' ", what, "."));
  }

  Database& database_;
  const Salvaged& salvaged_;
  std::vector<std::string>& lines_;
  // The sequence of each space's last purge mark.
  absl::flat_hash_map<uint64_t, uint64_t> purge_marks_;
  absl::flat_hash_set<std::string> names_;
  int64_t saved_spaces_ = 0;
  int64_t saved_records_ = 0;
  int64_t newest_stamp_ = 0;
};

}  // namespace

absl::StatusOr<CheckReport> CheckStore(const fs::path& directory, const fs::path& key_file) {
  CheckReport report;
  const auto opened = Database::Open({directory, key_file, /*create=*/false});
  if (absl::IsDataLoss(opened.status())) {
    report.damage.emplace_back(opened.status().message());
    return report;
  }
  RETURN_IF_ERROR(opened.status());
  Database& database = **opened;
  database.Scrub(std::numeric_limits<uint64_t>::max());
  // The database notes the damage that these meet.
  const auto spaces = database.SpaceIds();
  if (!absl::IsDataLoss(spaces.status())) RETURN_IF_ERROR(spaces.status());
  for (const uint64_t space : spaces.value_or(std::vector<uint64_t>())) {
    const absl::Status status = CheckSpace(database, space, report);
    if (!absl::IsDataLoss(status)) RETURN_IF_ERROR(status);
  }
  report.damage = database.Damage();
  return report;
}

absl::StatusOr<std::vector<std::string>> RepairStore(const fs::path& directory,
                                                     const fs::path& key_file) {
  const absl::StatusOr<CheckReport> check = CheckStore(directory, key_file);
  // A disk that fails to read is a reason to go on.
  if (!absl::IsUnavailable(check.status())) RETURN_IF_ERROR(check.status());
  std::vector<std::string> lines;
  if (check.ok() && check->damage.empty()) {
    lines.emplace_back("The store is whole, so nothing was changed.");
    return lines;
  }
  const auto mend = [&](Database& database, const Salvaged& salvaged) {
    return Mender(database, salvaged, lines).Run();
  };
  ASSIGN_OR_RETURN(const fs::path aside,
                   Database::Repair({directory, key_file, /*create=*/false}, mend));
  if (!aside.empty()) {
    lines.push_back(absl::StrCat("The damaged files are in ", aside.string(),
                                 ". They may hold what was forgotten, so delete them once you "
                                 "no longer need them."));
  }
  return lines;
}

}  // namespace earwitness
