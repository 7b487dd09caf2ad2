#include "models/runtime/network.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <thread>

#include "absl/base/call_once.h"
#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "core/session/onnxruntime_cxx_api.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

Ort::Env& Environment() {
  // Failures come back as statuses, so the runtime's own log has nothing to add.
  static absl::NoDestructor<Ort::Env> environment([] {
    Ort::Env made(ORT_LOGGING_LEVEL_FATAL, "earwitness");
    made.DisableTelemetryEvents();
    return made;
  }());
  return *environment;
}

// Shared by whatever may map or unmap a file of weights.
constinit absl::Mutex mappings(absl::kConstInit);

Ort::SessionOptions SessionOptions(int threads) {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads).SetInterOpNumThreads(1);
  options.AddConfigEntry("session.intra_op.allow_spinning", "0");
  // An arena would keep, for good, what the longest input ever needed, once for each network.
  options.DisableCpuMemArena();
  // Patterns are kept for each input shape, and almost every utterance has a new one.
  options.DisableMemPattern();
  return options;
}

template <typename T>
OrtValue* Borrow(absl::Span<const T> values, absl::Span<const int64_t> shape) {
  static const absl::NoDestructor<Ort::MemoryInfo> memory(
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault));
  // The runtime never writes to an input.
  return Ort::Value::CreateTensor<T>(*memory, const_cast<T*>(values.data()), values.size(),
                                     shape.data(), shape.size())
      .release();
}

std::vector<const char*> Pointers(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

Tensor::Tensor(OrtValue* owned) : value_(owned, Ort::GetApi().ReleaseValue) {}

Tensor Tensor::View(absl::Span<const float> values, absl::Span<const int64_t> shape) {
  return Tensor(Borrow(values, shape));
}

Tensor Tensor::View(absl::Span<const int64_t> values, absl::Span<const int64_t> shape) {
  return Tensor(Borrow(values, shape));
}

Tensor Tensor::Tokens(absl::Span<const int64_t> values) {
  return View(values, {1, std::ssize(values)});
}

absl::StatusOr<Tensor> Tensor::Samples(absl::Span<const float> values) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    return absl::InvalidArgumentError("the audio holds NaN or infinity; samples run from -1 to 1");
  }
  return View(values, {std::ssize(values)});
}

absl::Span<const float> Tensor::floats() const {
  const Ort::ConstValue value(value_.get());
  return {value.GetTensorData<float>(), value.GetTensorSizeInBytes() / sizeof(float)};
}

struct Network::Session {
  // Opens the graph, unless that was tried before.
  absl::Status Open() {
    absl::call_once(once, [this] {
      try {
        const absl::ReaderMutexLock lock(mappings);
        const Ort::Env& environment = Environment();
        runtime = Ort::Session(environment, path.c_str(), SessionOptions(threads));
        input_names = runtime.GetInputNames();
        output_names = runtime.GetOutputNames();
      } catch (const Ort::Exception& failure) {
        status = absl::Status(if_broken.code(),
                              absl::StrCat(if_broken.message(), " (", failure.what(), ")"));
      }
      // Parsing and optimising a graph leaves many freed pages between its weights.
      malloc_trim(0);
    });
    return status;
  }

  std::filesystem::path path;
  absl::Status if_broken;
  int threads = 1;

  absl::once_flag once;
  absl::Status status;
  Ort::Session runtime{nullptr};
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
};

Network::Network(ModelRole role) : role_(role), session_(std::make_unique<Session>()) {}

Network::~Network() {
  const absl::ReaderMutexLock lock(mappings);
  session_.reset();
}

absl::StatusOr<std::unique_ptr<Network>> Network::Load(const Pack& pack, ModelRole role,
                                                       std::string_view file) {
  using enum ModelRole;
  RETURN_IF_ERROR(pack.Require(role, file));
  std::unique_ptr<Network> network(new Network(role));
  Session& session = *network->session_;
  session.path = pack.Path(role, file);
  session.if_broken = pack.Damaged(session.path, "does not load");
  if (role == kReader && std::thread::hardware_concurrency() > 1) session.threads = 2;
  if (role != kReader && role != kReranker && role != kSecondRecognizer) {
    RETURN_IF_ERROR(session.Open());
  }
  return network;
}

absl::StatusOr<std::vector<Tensor>> Network::Run(absl::Span<const Tensor> inputs) const {
  Session& session = *session_;
  RETURN_IF_ERROR(session.Open());
  if (inputs.size() != session.input_names.size()) {
    return absl::InternalError(absl::StrCat("the ", ModelRoleName(role_), " model takes ",
                                            session.input_names.size(), " inputs, not ",
                                            inputs.size()));
  }
  std::vector<const OrtValue*> values;
  values.reserve(inputs.size());
  for (const Tensor& input : inputs) values.push_back(input.value_.get());
  std::vector<OrtValue*> results(session.output_names.size());

  const ScopedModelRun timed(role_);
  const Ort::Status status(Ort::GetApi().Run(
      session.runtime, nullptr, Pointers(session.input_names).data(), values.data(), values.size(),
      Pointers(session.output_names).data(), results.size(), results.data()));
  if (!status.IsOK()) {
    return absl::InternalError(
        absl::StrCat("the ", ModelRoleName(role_), " model failed: ", status.GetErrorMessage()));
  }
  std::vector<Tensor> outputs;
  outputs.reserve(results.size());
  for (OrtValue* result : results) outputs.push_back(Tensor(result));
  return outputs;
}

void ReleaseMappedWeights() {
  const absl::MutexLock lock(mappings);
  // The runtime does not say where it mapped them.
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    void* begin = nullptr;
    void* end = nullptr;
    if (line.ends_with(".weights") && std::sscanf(line.c_str(), "%p-%p", &begin, &end) == 2) {
      madvise(begin, static_cast<char*>(end) - static_cast<char*>(begin), MADV_DONTNEED);
    }
  }
}

void Normalize(absl::Span<float> vector) {
  const double length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  if (length == 0) return;
  for (float& value : vector) value /= length;
}

}  // namespace earwitness
