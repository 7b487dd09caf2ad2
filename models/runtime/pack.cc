#include "models/runtime/pack.h"

#include <zlib.h>

#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr int kFormat = 1;
constexpr std::string_view kManifest = "pack.json";

Pack::Model ParseModel(const nlohmann::json& json) {
  Pack::Model model{.id = json.at("id"), .labels = json.at("labels")};
  for (const auto& [name, value] : json.at("settings").items()) model.settings[name] = value;
  for (const auto& [name, file] : json.at("files").items()) {
    model.files[name] = {.bytes = file.at("bytes"), .crc32 = file.at("crc32")};
  }
  return model;
}

// Reads rather than maps, so that checking a file leaves none of it resident.
Pack::File Measure(std::ifstream& stream) {
  Pack::File file;
  std::vector<char> block(size_t{1} << 16);
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    file.bytes += stream.gcount();
    file.crc32 = crc32(file.crc32, reinterpret_cast<const Bytef*>(block.data()), stream.gcount());
  }
  return file;
}

}  // namespace

absl::StatusOr<Pack> Pack::Open(const std::filesystem::path& dir) {
  Pack pack;
  pack.for_tests_ = dir.filename() == "test-models";
  // Links are followed once, here, so a pack that is replaced meanwhile is never half read.
  std::error_code error;
  pack.dir_ = std::filesystem::canonical(dir, error);
  if (error) pack.dir_ = dir;

  const std::filesystem::path path = pack.dir_ / kManifest;
  std::ifstream stream(path);
  if (!stream || !std::filesystem::is_regular_file(path, error)) {
    return pack.Damaged(path, "is missing or unreadable");
  }
  try {
    const nlohmann::json json = nlohmann::json::parse(stream);
    pack.name_ = json.at("name");
    pack.for_tests_ = pack.name_ == "test";
    if (json.at("format") != kFormat) {
      return pack.Damaged(path, absl::StrCat("has format ", json.at("format").dump(),
                                             ", and this version reads format ", kFormat));
    }
    pack.notice_ = json.at("notice");
    for (const auto& [role, model] : json.at("models").items()) {
      pack.models_[role] = ParseModel(model);
    }
  } catch (const nlohmann::json::exception& failure) {
    return pack.Damaged(path, absl::StrCat("is damaged (", failure.what(), ")"));
  }
  return pack;
}

absl::Status Pack::Verify(ModelRole role) const {
  ASSIGN_OR_RETURN(const Model* model, Find(role));
  for (const auto& [name, expected] : model->files) {
    const std::filesystem::path path = Path(role, name);
    std::ifstream stream(path, std::ios::binary);
    if (!stream) return Damaged(path, "is missing or unreadable");
    const File actual = Measure(stream);
    if (actual.bytes != expected.bytes) {
      return Damaged(path, absl::StrCat("has ", actual.bytes, " bytes, not ", expected.bytes));
    }
    if (actual.crc32 != expected.crc32) return Damaged(path, "does not match its checksum");
  }
  return absl::OkStatus();
}

absl::StatusOr<const Pack::Model*> Pack::Find(ModelRole role) const {
  const auto found = models_.find(ModelRoleName(role));
  if (found != models_.end()) return &found->second;
  return Outdated(ModelRoleName(role));
}

absl::StatusOr<double> Pack::Setting(ModelRole role, std::string_view name) const {
  ASSIGN_OR_RETURN(const Model* model, Find(role));
  const auto found = model->settings.find(name);
  if (found != model->settings.end()) return found->second;
  return Outdated(absl::StrCat("setting ", name, " of ", ModelRoleName(role)));
}

absl::Status Pack::Require(ModelRole role, std::string_view file) const {
  ASSIGN_OR_RETURN(const Model* model, Find(role));
  if (model->files.contains(std::string(file))) return absl::OkStatus();
  return Outdated(absl::StrCat(ModelRoleName(role), "/", file));
}

std::filesystem::path Pack::Path(ModelRole role, std::string_view file) const {
  return dir_ / ModelRoleName(role) / file;
}

absl::StatusOr<std::vector<std::string>> Pack::Lines(ModelRole role, std::string_view file) const {
  RETURN_IF_ERROR(Require(role, file));
  std::ifstream stream(Path(role, file));
  if (!stream) return Damaged(Path(role, file), "is missing or unreadable");
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

absl::Status Pack::Damaged(const std::filesystem::path& file, std::string_view problem) const {
  const std::string_view remedy =
      for_tests_ ? "run `deploy/run test-models` to build the test pack"
                 : "run `deploy/run build` to build the model pack, or reinstall the package";
  return absl::FailedPreconditionError(absl::StrCat(file.string(), " ", problem, "; ", remedy));
}

absl::Status Pack::Outdated(std::string_view what) const {
  return Damaged(dir_ / kManifest,
                 absl::StrCat("lists no ", what,
                              ": the pack is too old for this version of Earwitness, or too new"));
}

}  // namespace earwitness
