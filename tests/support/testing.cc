#include "tests/support/testing.h"

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace earwitness::testing {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "earwitness-XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr) << name;
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path SourcePath(std::string_view relative) {
  return std::filesystem::path(SOURCE_DIR) / relative;
}

std::filesystem::path ProgramPath(std::string_view name) {
  return std::filesystem::path(BINARY_DIR) / "bin" / name;
}

std::filesystem::path TestModelsPath() { return SourcePath("build/test-models"); }

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  EXPECT_TRUE(file << bytes) << path;
}

}  // namespace earwitness::testing
