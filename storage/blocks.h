#ifndef EARWITNESS_STORAGE_BLOCKS_H_
#define EARWITNESS_STORAGE_BLOCKS_H_

#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
#include "storage/db/database.h"
#include "storage/index/space_index.h"

// A large space keeps its index on disk too, as blocks that each cover a range of record ids. They
// are derived, and never changed: a change to a record deletes its block in the same commit, and
// the gap is filled again from the records. So a block holds nothing that was forgotten, and a
// missing one costs only time. The caller keeps the space's other writers out.
namespace earwitness {

struct BlockLimits {
  // A space with no more records than this is held whole in memory, and is given no blocks.
  size_t resident_records;
  size_t block_records;
};

// Adds the space's records to an index that holds only its head, and fills any gaps. With `owed` it
// writes nothing: the gaps stay, and `owed` gets the deletion of any blocks of another version.
absl::Status LoadRecords(Database& database, BlockLimits limits, SpaceIndex& index, Batch* owed);

// The ids after the last block, once they would fill one; or, if `between` is set, the first gap
// between two blocks that has any records.
std::optional<BlockRange> FindGap(const SpaceIndex& index, BlockLimits limits, bool between);
// Adds to `batch` a block of the first records in `gap`, and returns the range that it covers.
absl::StatusOr<BlockRange> FillGap(const Database& database, uint64_t space, BlockRange gap,
                                   BlockLimits limits, Batch& batch);

void DeleteBlock(uint64_t space, BlockRange block, Batch& batch);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_BLOCKS_H_
