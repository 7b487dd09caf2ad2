#include "storage/blocks.h"

#include <limits>
#include <vector>

#include "storage/db/keys.h"

namespace earwitness {
namespace {

constexpr RecordId kHighestId = std::numeric_limits<RecordId>::max();

// The ranges that no block covers. Only the last can reach `kHighestId`.
std::vector<BlockRange> Gaps(const std::vector<BlockRange>& blocks) {
  std::vector<BlockRange> gaps;
  RecordId covered = 0;
  for (const BlockRange& block : blocks) {
    if (block.first > covered + 1) gaps.push_back({covered + 1, block.first - 1});
    covered = block.last;
  }
  if (covered < kHighestId) gaps.push_back({covered + 1, kHighestId});
  return gaps;
}

// Adds up to `most` records of `range` to `index`, in order.
absl::Status AddRange(const Database& database, uint64_t space, BlockRange range, size_t most,
                      SpaceIndex& index) {
  stored::Record record;
  absl::Status parsed;
  RETURN_IF_ERROR(database.ScanRange(MakeKey(space, Table::kRecord, {range.first}),
                                     PrefixEnd(MakeKey(space, Table::kRecord, {range.last})),
                                     [&](std::string_view, std::string_view value) {
                                       parsed = database.Parse(value, record);
                                       if (parsed.ok()) index.Add(record);
                                       return parsed.ok() && --most > 0;
                                     }));
  return parsed;
}

struct Built {
  BlockRange range{};
  size_t records = 0;
  std::string block;
  Batch batch;
};

absl::StatusOr<Built> Build(const Database& database, uint64_t space, BlockRange gap, size_t most) {
  SpaceIndex part;
  RETURN_IF_ERROR(AddRange(database, space, gap, most, part));
  Built built{.range = gap, .records = part.row_limit()};
  if (built.records == 0) return built;
  built.range.last = part.id(built.records - 1);
  built.block = part.EncodeBlock();
  built.batch.Put(MakeKey(space, Table::kBlock, {gap.first, built.range.last}), built.block);
  for (uint64_t field = 0; field < kColumnCount; ++field) {
    built.batch.Put(MakeKey(space, Table::kColumn, {built.range.last, field}),
                    part.EncodeColumn(static_cast<Field>(field)).bytes());
  }
  return built;
}

// Notes each stored block, and with `add` adds its rows. Those of another version are deleted.
absl::Status ReadBlocks(Database& database, bool add, SpaceIndex& index, Batch* owed) {
  const uint64_t space = index.head().id();
  std::vector<BlockRange> outdated;
  bool readable = true;
  RETURN_IF_ERROR(database.Scan(MakeKey(space, Table::kBlock), [&](auto key, auto block) {
    const BlockRange range{NumberOf(key, 0), NumberOf(key, 1)};
    if (ValueAt<uint32_t>(block, 0) != SpaceIndex::kBlockVersion) return outdated.push_back(range);
    index.NoteBlock(range);
    readable = readable && (!add || index.AddBlock(block));
  }));
  if (!readable) return database.ReportDamage("a block of an index cannot be read");
  Batch batch;
  for (const BlockRange& range : outdated) {
    DeleteBlock(space, range, batch);
    // Another version may have more columns.
    RETURN_IF_ERROR(database.Scan(MakeKey(space, Table::kColumn, {range.last}),
                                  [&](std::string_view key, auto) { batch.Delete(key); }));
  }
  if (owed == nullptr && !outdated.empty()) return database.Write(batch, /*forgets=*/true);
  if (owed != nullptr) *owed = std::move(batch);
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadRecords(Database& database, BlockLimits limits, SpaceIndex& index, Batch* owed) {
  constexpr size_t kAll = std::numeric_limits<size_t>::max();
  const uint64_t space = index.head().id();
  const auto records = static_cast<size_t>(index.head().record_count());
  const bool large = records > limits.resident_records;
  index.Reserve(records);
  RETURN_IF_ERROR(ReadBlocks(database, large, index, owed));
  if (!large) return AddRange(database, space, {0, kHighestId}, kAll, index);

  for (BlockRange gap : Gaps(index.blocks())) {
    while (true) {
      ASSIGN_OR_RETURN(const Built built, Build(database, space, gap, limits.block_records));
      if (built.records == 0) break;
      if (gap.last == kHighestId && built.records < limits.block_records) {
        return AddRange(database, space, gap, kAll, index);
      }
      if (!index.AddBlock(built.block)) return absl::InternalError("a new block cannot be read");
      // On a full disk the space still loads, and the gap stays.
      if (owed == nullptr && database.Write(built.batch).ok()) index.NoteBlock(built.range);
      if (built.range.last == gap.last) break;
      gap.first = built.range.last + 1;
    }
  }
  return absl::OkStatus();
}

std::optional<BlockRange> FindGap(const SpaceIndex& index, BlockLimits limits, bool between) {
  if (index.rows().size() <= limits.resident_records) return std::nullopt;
  for (const BlockRange& gap : Gaps(index.blocks())) {
    const bool last = gap.last == kHighestId;
    if (last ? index.CountRecords(gap) >= limits.block_records
             : between && index.CountRecords(gap) > 0) {
      return gap;
    }
  }
  return std::nullopt;
}

absl::StatusOr<BlockRange> FillGap(const Database& database, uint64_t space, BlockRange gap,
                                   BlockLimits limits, Batch& batch) {
  ASSIGN_OR_RETURN(const Built built, Build(database, space, gap, limits.block_records));
  if (built.records == 0) return database.ReportDamage("records are missing from a space");
  for (const Batch::Step& step : built.batch.steps()) batch.Add(step);
  return built.range;
}

void DeleteBlock(uint64_t space, BlockRange block, Batch& batch) {
  batch.Delete(MakeKey(space, Table::kBlock, {block.first, block.last}));
  for (uint64_t field = 0; field < kColumnCount; ++field) {
    batch.Delete(MakeKey(space, Table::kColumn, {block.last, field}));
  }
}

}  // namespace earwitness
