#ifndef EARWITNESS_STORAGE_LOADED_SPACE_H_
#define EARWITNESS_STORAGE_LOADED_SPACE_H_

#include "absl/synchronization/mutex.h"
#include "storage/db/batch.h"
#include "storage/index/space_index.h"

namespace earwitness {

// A space's index while it is in memory. Each `SpaceView` shares `mutex`; a commit takes it alone.
// New readers wait behind a waiting commit, so it waits only for the views that were open.
struct LoadedSpace {
  absl::Mutex mutex;
  SpaceIndex index;
  // A commit passed this index by, so it must be loaded afresh.
  bool stale = false;
  // In a cluster, what loading it would have deleted. Its next commit does so.
  Batch owed;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_LOADED_SPACE_H_
