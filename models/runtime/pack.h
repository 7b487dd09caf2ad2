#ifndef EARWITNESS_MODELS_RUNTIME_PACK_H_
#define EARWITNESS_MODELS_RUNTIME_PACK_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "models/runtime/usage.h"

namespace earwitness {

// A folder of models, as its pack.json describes them. Every error is FAILED_PRECONDITION, and
// names the file at fault and the command that mends it.
class Pack {
 public:
  struct File {
    uint64_t bytes = 0;
    uint32_t crc32 = 0;
  };

  struct Model {
    std::string id;
    std::map<std::string, double, std::less<>> settings;
    std::vector<std::string> labels;
    std::map<std::string, File> files;
  };

  // Reads pack.json, and no other file yet.
  static absl::StatusOr<Pack> Open(const std::filesystem::path& dir);

  const std::string& name() const { return name_; }
  const std::string& notice() const { return notice_; }

  bool Has(ModelRole role) const { return models_.contains(ModelRoleName(role)); }
  // Checks the size and checksum of each of the role's files.
  absl::Status Verify(ModelRole role) const;

  absl::StatusOr<const Model*> Find(ModelRole role) const;
  absl::StatusOr<double> Setting(ModelRole role, std::string_view name) const;
  // Fails unless pack.json gives the role this file. A model that changes its inputs or outputs
  // takes a new file name, so that a pack of another version is told from a damaged one.
  absl::Status Require(ModelRole role, std::string_view file) const;
  std::filesystem::path Path(ModelRole role, std::string_view file) const;
  absl::StatusOr<std::vector<std::string>> Lines(ModelRole role, std::string_view file) const;

  // The error for a file that cannot be used. `problem` follows its name: "is missing".
  absl::Status Damaged(const std::filesystem::path& file, std::string_view problem) const;

 private:
  Pack() = default;

  // The error for a sound pack that lacks `what` this version needs.
  absl::Status Outdated(std::string_view what) const;

  std::filesystem::path dir_;
  bool for_tests_ = false;
  std::string name_;
  std::string notice_;
  std::map<std::string, Model, std::less<>> models_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_RUNTIME_PACK_H_
