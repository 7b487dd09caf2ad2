#ifndef EARWITNESS_MODELS_RUNTIME_NETWORK_H_
#define EARWITNESS_MODELS_RUNTIME_NETWORK_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "models/runtime/pack.h"
#include "models/runtime/usage.h"

struct OrtValue;

namespace earwitness {

// An immutable input or output of a Network. Copies share their numbers.
class Tensor {
 public:
  // These borrow `values`, which must outlive the tensor and fill `shape`.
  static Tensor View(absl::Span<const float> values, absl::Span<const int64_t> shape);
  static Tensor View(absl::Span<const int64_t> values, absl::Span<const int64_t> shape);
  // One row of tokens: [1, size].
  static Tensor Tokens(absl::Span<const int64_t> values);
  // Audio: [size]. NaN and infinity are INVALID_ARGUMENT.
  static absl::StatusOr<Tensor> Samples(absl::Span<const float> values);

  // Every output of a pack's networks holds floats.
  absl::Span<const float> floats() const;

 private:
  friend class Network;
  explicit Tensor(OrtValue* owned);

  std::shared_ptr<OrtValue> value_;
};

// One ONNX graph, and the only code that speaks to ONNX Runtime. Thread-safe. It runs on the
// calling thread, and keeps no memory from one run to the next. The reader alone, for which someone
// is always waiting, has a second thread to help.
class Network {
 public:
  // The reader, the reranker and the second recogniser are large, and some daemons never use them,
  // so theirs are opened by the first Run().
  static absl::StatusOr<std::unique_ptr<Network>> Load(const Pack& pack, ModelRole role,
                                                       std::string_view file = "network.onnx");
  ~Network();

  // Inputs and outputs are in the graph's order.
  absl::StatusOr<std::vector<Tensor>> Run(absl::Span<const Tensor> inputs) const;

 private:
  struct Session;

  explicit Network(ModelRole role);

  ModelRole role_;
  std::unique_ptr<Session> session_;
};

// Lets go of the pages of mapped weights that runs have read. Word tables would otherwise become
// wholly resident in time. Thread-safe.
void ReleaseMappedWeights();

// Scales `vector` to unit length. Zeros stay zeros.
void Normalize(absl::Span<float> vector);

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_RUNTIME_NETWORK_H_
