#ifndef EARWITNESS_STORAGE_DB_SOURCE_H_
#define EARWITNESS_STORAGE_DB_SOURCE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace earwitness {

// Sealed values that are kept elsewhere than in a data folder. Thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  virtual absl::StatusOr<std::optional<std::string>> Get(std::string_view key) = 0;
  // The values of these keys of one space, in their order.
  virtual absl::StatusOr<std::vector<std::optional<std::string>>> GetMany(
      const std::vector<std::string>& keys) = 0;
  // Visits the keys from `begin` up to `end`, which are of one space, for as long as `visit`
  // returns true.
  virtual absl::Status Scan(
      std::string_view begin, std::string_view end,
      absl::FunctionRef<bool(std::string_view key, std::string_view value)> visit) = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_SOURCE_H_
