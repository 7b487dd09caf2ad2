#include "storage/cluster/remote.h"

#include "absl/strings/str_cat.h"
#include "storage/cluster/copy.h"
#include "storage/db/keyring.h"
#include "storage/postgres/schema.h"

namespace earwitness {
namespace {

absl::Status Found(Remote& remote) {
  Batch batch;
  batch.AddSpace(kSystemSpace);
  ASSIGN_OR_RETURN(const Batch sealed, remote.database->keyring().Seal(batch));
  std::vector<postgres::Statement> statements;
  postgres::AppendWrites(sealed, statements);
  postgres::AppendSpace(kSystemSpace, "", 0, UpkeepOf({}), statements);
  return remote.session->Run(statements).status();
}

}  // namespace

absl::StatusOr<Remote> OpenRemote(const Store::Options& options,
                                  const std::function<absl::Status(Remote&)>& fill) {
  RETURN_IF_ERROR(CheckPostgresOptions(options));
  auto session = std::make_unique<postgres::Session>(
      options.postgres_url, options.postgres_connections, options.postgres_timeout);
  Remote remote{.session = session.get()};
  ASSIGN_OR_RETURN(remote.database, Database::Over(std::move(session), options.key_file));

  const auto prepared = postgres::PrepareSchema(*remote.session, options.create);
  if (const std::string trouble = remote.session->pool().trouble(); !trouble.empty()) {
    return absl::UnavailableError(absl::StrCat("cannot connect to the database: ", trouble));
  }
  RETURN_IF_ERROR(prepared.status());
  if (fill && !prepared->is_new) {
    return absl::AlreadyExistsError(
        "the database holds a store already; copy to a database or schema that no daemon has used");
  }
  if (prepared->is_new) RETURN_IF_ERROR(Found(remote));
  if (fill) RETURN_IF_ERROR(fill(remote));
  const std::string key = MakeKey(kSystemSpace, Table::kSpaceKey, {kSystemSpace});
  ASSIGN_OR_RETURN(const std::optional<std::string> wrapped, remote.session->Get(key));
  if (!wrapped) return remote.database->ReportDamage("the store has lost its key");
  if (!remote.database->keyring().Unwrap(key, *wrapped)) {
    return absl::FailedPreconditionError(
        "the store in the database is encrypted with another key than the one in --key-file");
  }
  RETURN_IF_ERROR(remote.session->End({postgres::Statement("COMMIT")}, absl::Minutes(1)));
  return remote;
}

absl::StatusOr<stored::Head> OpenSealedHead(Database& database,
                                            const postgres::SealedHead& sealed) {
  const uint64_t id = sealed.row.id;
  if (!database.keyring().Unwrap(MakeKey(kSystemSpace, Table::kSpaceKey, {id}), sealed.key)) {
    return absl::UnavailableError(
        "the store's key has been changed; restart this daemon with the new one");
  }
  stored::Head head;
  for (const auto& [table, value] : sealed.parts) {
    ASSIGN_OR_RETURN(const std::string bytes, database.Unseal(MakeKey(id, table), value));
    stored::Head part;
    RETURN_IF_ERROR(database.Parse(bytes, part));
    head.MergeFrom(part);
  }
  if (id != kSystemSpace && head.name().empty()) {
    return database.ReportDamage("a space has lost its name");
  }
  return head;
}

std::string NameHash(Database& database, std::string_view name) {
  return name.empty() ? "" : database.keyring().Hash(name);
}

int64_t TextModelNumber(std::string_view model_id) {
  return static_cast<int64_t>(KeyedHash("", "text model", model_id) >> 1 | 1);
}

postgres::Upkeep UpkeepOf(const stored::Head& head) {
  return {.due = head.id() == kSystemSpace ? kNever : head.next_expiry_stamp(),
          .text_model = head.record_count() == 0 ? 0 : TextModelNumber(head.text_model_id())};
}

}  // namespace earwitness
