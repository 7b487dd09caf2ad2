#include "storage/head.h"

#include "storage/db/keys.h"

namespace earwitness {

void PutIdentity(const stored::Head& head, Batch& batch) {
  stored::Head identity;
  identity.set_name(head.name());
  identity.set_id(head.id());
  identity.set_hash_key(head.hash_key());
  batch.Put(MakeKey(head.id(), Table::kIdentity), identity);
}

void PutSettings(const stored::Head& head, Batch& batch) {
  stored::Head settings;
  *settings.mutable_settings() = head.settings();
  batch.Put(MakeKey(head.id(), Table::kSettings), settings);
}

void PutTotals(stored::Head head, Batch& batch) {
  const uint64_t space = head.id();
  head.clear_name();
  head.clear_id();
  head.clear_hash_key();
  head.clear_settings();
  batch.Put(MakeKey(space, Table::kHead), head);
}

absl::StatusOr<StoredHead> ReadHead(const Database& database, uint64_t space) {
  StoredHead found;
  for (const Table table : {Table::kHead, Table::kIdentity, Table::kSettings}) {
    ASSIGN_OR_RETURN(const auto part, database.Get<stored::Head>(MakeKey(space, table)));
    if (!part) continue;
    if (table == Table::kHead) found.unsplit = !part->name().empty();
    if (part->has_settings()) found.head.clear_settings();
    found.head.MergeFrom(*part);
  }
  found.head.set_id(space);
  return found;
}

}  // namespace earwitness
