#ifndef EARWITNESS_STORAGE_DB_REMAINS_H_
#define EARWITNESS_STORAGE_DB_REMAINS_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"

// Reads what is left in RocksDB's files, with no manifest, and past any damage. Whatever it gives
// has passed a checksum.
namespace earwitness {

// One write. Of two to one key, that with the higher sequence number is the later.
struct Remnant {
  std::string_view key;
  uint64_t sequence = 0;
  // Absent for a deletion.
  std::optional<std::string_view> value;
};

using RemnantVisitor = absl::FunctionRef<void(const Remnant&)>;

// Each returns whether it could read the whole file. A table may give a write twice.
bool ReadTableRemains(const std::filesystem::path& file, RemnantVisitor visit);
bool ReadLogRemains(const std::filesystem::path& file, RemnantVisitor visit);
// Reads one serialized `rocksdb::WriteBatch`.
void ReadBatchRemains(std::string_view batch, RemnantVisitor visit);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_REMAINS_H_
