#ifndef EARWITNESS_SERVER_SPACES_MODEL_CHANGE_H_
#define EARWITNESS_SERVER_SPACES_MODEL_CHANGE_H_

#include "absl/status/statusor.h"
#include "storage/store.h"

namespace earwitness {

class Models;
class TextEncoder;

// Notes in the store which voice and sound models write it from now on. If they differ from those
// before, that is FAILED_PRECONDITION unless `change_allowed`.
absl::Status AdoptAudioModels(Store& store, const Models& models, bool change_allowed);

// Whether any of the space's text may have been embedded by another model, or by none.
bool NeedsReembedding(const stored::Head& head, const TextEncoder& encoder);
// Embeds a bounded number of those records again.
absl::Status ReembedSome(Space& space, const TextEncoder& encoder);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_MODEL_CHANGE_H_
