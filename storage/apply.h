#ifndef EARWITNESS_STORAGE_APPLY_H_
#define EARWITNESS_STORAGE_APPLY_H_

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/db/database.h"
#include "storage/space.h"
#include "storage/space_view.h"

namespace earwitness {

// All that one change does.
struct Effects {
  Batch batch;
  stored::Head head;
  Applied applied;
  // Something that a reader could have seen is deleted or replaced.
  bool removes = false;

  // For the index. When `reload` is set they are incomplete, and the index is loaded afresh.
  bool reload = false;
  std::vector<stored::Record> removed;
  std::vector<stored::Record> added;
  std::vector<stored::Voice> voices;
  // By their last ids.
  absl::flat_hash_set<RecordId> deleted_blocks;
};

// Works out a change's effects on the space in `view`. Deterministic: it reads no clock and no
// model, and writes nothing.
absl::StatusOr<Effects> Apply(const SpaceView& view, const stored::Change& change);

// Brings the index in step with effects that have been written.
void UpdateIndex(const stored::Change& change, const Effects& effects, SpaceIndex& index);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_APPLY_H_
