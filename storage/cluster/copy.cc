#include "storage/cluster/copy.h"

#include "absl/time/clock.h"
#include "storage/cluster/remote.h"
#include "storage/db/keyring.h"
#include "storage/head.h"
#include "storage/postgres/upkeep.h"

namespace earwitness {
namespace {

constexpr size_t kCopyBatchBytes = 1 << 20;

// Passes a space's values to `write` in batches, less those that only their own database needs.
absl::Status CopySpace(const Database& source, const stored::Head& head, CopyReport& report,
                       absl::FunctionRef<absl::Status(const Batch&)> write) {
  Batch batch;
  batch.AddSpace(head.id());
  if (head.id() != kSystemSpace) {
    ++report.spaces;
    PutIdentity(head, batch);
    PutSettings(head, batch);
  }
  PutTotals(head, batch);
  constexpr Table kLeftOut[] = {Table::kIdentity, Table::kSettings, Table::kHead,
                                Table::kMeta,     Table::kPurge,    Table::kVoiceSums};
  absl::Status written;
  const auto copy = [&](std::string_view key, std::string_view value) {
    report.records += TableOf(key) == Table::kRecord;
    report.tokens += TableOf(key) == Table::kToken;
    if (std::ranges::count(kLeftOut, TableOf(key)) == 0) batch.Put(key, std::string(value));
    if (batch.bytes() >= kCopyBatchBytes) written = write(std::exchange(batch, {}));
    return written.ok();
  };
  const std::string prefix = SpacePrefix(head.id());
  RETURN_IF_ERROR(source.ScanRange(prefix, PrefixEnd(prefix), copy));
  RETURN_IF_ERROR(written);
  return write(batch);
}

}  // namespace

absl::Status CheckPostgresOptions(const Store::Options& options) {
  RETURN_IF_ERROR(postgres::CheckUrl(options.postgres_url));
  if (!options.key_file.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "--store needs --key-file, because PostgreSQL's log and backups keep what was deleted; "
      "`earwitnessd --create-key FILE` makes a key, which every daemon then needs");
}

absl::StatusOr<CopyReport> CopyToPostgres(const Store::Options& options) {
  RETURN_IF_ERROR(CheckPostgresOptions(options));
  ASSIGN_OR_RETURN(const auto source,
                   Database::Open({options.directory, options.key_file, /*create=*/false}));
  ASSIGN_OR_RETURN(const auto saved,
                   source->Get<stored::Meta>(MakeKey(kSystemSpace, Table::kMeta)));
  const stored::Meta meta = saved.value_or(stored::Meta());
  ASSIGN_OR_RETURN(const std::vector<uint64_t> ids, source->SpaceIds());
  CopyReport report;
  const auto fill = [&](Remote& remote) -> absl::Status {
    std::vector<postgres::Statement> statements;
    const auto write = [&](const Batch& batch) -> absl::Status {
      ASSIGN_OR_RETURN(const Batch sealed, remote.database->keyring().Seal(batch));
      postgres::AppendWrites(sealed, statements);
      return remote.session->Run(std::exchange(statements, {}), absl::Minutes(1)).status();
    };
    for (const uint64_t id : ids) {
      ASSIGN_OR_RETURN(const StoredHead stored, ReadHead(*source, id));
      const stored::Head& head = stored.head;
      if (id != kSystemSpace) {
        if (head.name().empty()) return source->ReportDamage("a space has lost its name");
        postgres::AppendSpace(id, NameHash(*remote.database, head.name()), meta.stamp(),
                              UpkeepOf(head), statements);
      }
      RETURN_IF_ERROR(CopySpace(*source, head, report, write));
    }
    return postgres::SaveClock(*remote.session,
                               {meta.stamp(), meta.downtime_us(),
                                options.clocks->Wall() - absl::FromUnixMicros(meta.time_us())},
                               /*durably=*/true);
  };
  RETURN_IF_ERROR(OpenRemote(options, fill).status());
  return report;
}

absl::StatusOr<CopyReport> CopyFromPostgres(const Store::Options& options) {
  Store::Options existing = options;
  existing.create = false;
  ASSIGN_OR_RETURN(const Remote remote, OpenRemote(existing));
  CopyReport report;
  const auto fill = [&](Database& copy) -> absl::Status {
    postgres::Session& session = *remote.session;
    postgres::News unused;
    ASSIGN_OR_RETURN(const auto snapshot,
                     postgres::BeginSnapshot(session, kSystemSpace, {}, unused));
    ASSIGN_OR_RETURN(const auto rows, postgres::AllSpaces(session));
    for (const postgres::SpaceRow& row : rows) {
      ASSIGN_OR_RETURN(const auto sealed, postgres::ReadHeads(session, std::vector{row.id}));
      ASSIGN_OR_RETURN(const stored::Head head, OpenSealedHead(*remote.database, sealed.at(0)));
      RETURN_IF_ERROR(CopySpace(*remote.database, head, report,
                                [&](const Batch& batch) { return copy.Write(batch); }));
    }
    ASSIGN_OR_RETURN(const postgres::ClockRow clock, postgres::ReadClock(session));
    stored::Meta meta;
    meta.set_stamp(clock.stamp);
    for (const auto& row : rows) meta.set_stamp(std::max(meta.stamp(), row.stamp + 1));
    meta.set_time_us(absl::ToUnixMicros(options.clocks->Wall() - clock.age) + meta.stamp() -
                     clock.stamp);
    meta.set_downtime_us(clock.downtime_us);
    Batch last;
    last.Put(MakeKey(kSystemSpace, Table::kMeta), meta);
    return copy.Write(last);
  };
  RETURN_IF_ERROR(Database::Fill({options.directory, options.key_file}, fill));
  return report;
}

}  // namespace earwitness
