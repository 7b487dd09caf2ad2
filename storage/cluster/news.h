#ifndef EARWITNESS_STORAGE_CLUSTER_NEWS_H_
#define EARWITNESS_STORAGE_CLUSTER_NEWS_H_

#include <string>
#include <vector>

#include "storage/apply.h"
#include "storage/loaded_space.h"
#include "storage/postgres/versions.h"

// How one daemon's index follows another's commits: by the present values of the keys that changed.
namespace earwitness {

// The keys of `batch` that an index of `space` is derived from.
std::vector<std::string> KeysToList(uint64_t space, const Batch& batch);

// Adds to `effects.batch` the sums of each voice that it takes a record from. `index` is as it was
// before, and is not changed.
void PutVoiceSums(SpaceIndex& index, Effects& effects);

// Brings the index up to date, while no view is open. Returns false if it must be loaded afresh
// instead. After that or a failure, it is unusable.
absl::StatusOr<bool> ApplyNews(const Database& database, const postgres::News& news,
                               LoadedSpace& loaded);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_CLUSTER_NEWS_H_
