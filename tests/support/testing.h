// Status assertions, scratch folders and the paths that tests read.
#ifndef EARWITNESS_TESTS_SUPPORT_TESTING_H_
#define EARWITNESS_TESTS_SUPPORT_TESTING_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/support/status_macros.h"

namespace earwitness::testing {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or StatusOr with this code whose message contains `text`.
MATCHER_P2(FailsWith, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << "which is " << status;
  return status.code() == code && status.message().find(text) != std::string_view::npos;
}

// A fresh folder, removed with all it holds on destruction.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

std::filesystem::path SourcePath(std::string_view relative);
std::filesystem::path ProgramPath(std::string_view name);
// The pack that `deploy/run test-models` builds.
std::filesystem::path TestModelsPath();

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace earwitness::testing

#define EXPECT_OK(...) EXPECT_EQ(::earwitness::testing::StatusOf(__VA_ARGS__), ::absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ(::earwitness::testing::StatusOf(__VA_ARGS__), ::absl::OkStatus())
// NOLINTBEGIN(bugprone-macro-parentheses): `lhs` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(lhs, ...)                     \
  auto EARWITNESS_JOIN(result_, __LINE__) = (__VA_ARGS__); \
  ASSERT_OK(EARWITNESS_JOIN(result_, __LINE__));           \
  lhs = *std::move(EARWITNESS_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // EARWITNESS_TESTS_SUPPORT_TESTING_H_
