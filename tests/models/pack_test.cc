#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/str_replace.h"
#include "models/models.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using testing::FailsWith;
using testing::ReadFile;
using testing::WriteFile;

auto Names(const std::string& problem, const std::string& command) {
  constexpr absl::StatusCode kCode = absl::StatusCode::kFailedPrecondition;
  return AllOf(FailsWith(kCode, problem), FailsWith(kCode, command));
}

// A user's pack made of links to the test pack's files, any of which a test can replace.
class DamagedPack : public ::testing::Test {
 protected:
  DamagedPack() {
    const fs::path source = fs::canonical(testing::TestModelsPath());
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source)) {
      const fs::path link = dir_ / entry.path().lexically_relative(source);
      fs::create_directories(link.parent_path());
      if (!entry.is_directory()) fs::create_symlink(entry, link);
    }
    Edit("pack.json", R"("name": "test")", R"("name": "standard")");
  }

  void Replace(const std::string& file, std::string_view bytes) {
    fs::remove(dir_ / file);
    WriteFile(dir_ / file, bytes);
  }
  void Edit(const std::string& file, std::string_view from, std::string_view to) {
    Replace(file, absl::StrReplaceAll(ReadFile(dir_ / file), {{from, to}}));
  }
  absl::Status Load() const { return Models::Load(dir_, {}).status(); }

  const testing::TempDir scratch_;
  const fs::path dir_ = scratch_.path() / "pack";
};

TEST(MissingPack, NamesTheCommandThatBuildsIt) {
  const testing::TempDir scratch;
  EXPECT_THAT(Models::Load(scratch.path() / "models", {}),
              Names("models/pack.json is missing", "`deploy/run build`"));
  EXPECT_THAT(Models::Load(scratch.path() / "test-models", {}),
              Names("pack.json is missing", "`deploy/run test-models`"));
}

TEST_F(DamagedPack, NamesAMissingFile) {
  fs::remove(dir_ / "recognizer/tokens.txt");
  EXPECT_THAT(Load(), Names("recognizer/tokens.txt is missing", "`deploy/run build`"));
}

TEST_F(DamagedPack, NamesAShortFile) {
  Replace("speaker_change/network.weights", "short");
  EXPECT_THAT(Load(), Names("speaker_change/network.weights has 5 bytes", "`deploy/run build`"));
}

TEST_F(DamagedPack, NamesAFileWithOneBitChanged) {
  std::string weights = ReadFile(dir_ / "voice_detector/network.weights");
  weights[weights.size() / 2] ^= 1;
  Replace("voice_detector/network.weights", weights);
  EXPECT_THAT(Load(), Names("voice_detector/network.weights does not match", "`deploy/run build`"));
}

TEST_F(DamagedPack, NamesAManifestThatIsNotOne) {
  for (const std::string_view text : {"", "{\"name\": ", "[]", R"({"name": 3})"}) {
    Replace("pack.json", text);
    EXPECT_THAT(Load(), Names("pack.json is damaged", "`deploy/run build`")) << text;
  }
}

TEST_F(DamagedPack, NamesAnotherFormat) {
  Edit("pack.json", R"("format": 1)", R"("format": 9)");
  EXPECT_THAT(Load(), Names("pack.json has format 9", "`deploy/run build`"));
}

TEST_F(DamagedPack, IsTooOldWithoutARole) {
  Edit("pack.json", R"("sound_separator")", R"("other")");
  EXPECT_THAT(Load(), Names("lists no sound_separator: the pack is too old", "`deploy/run build`"));
}

// The reranker is opened by its first run, which is too late to find this out.
TEST_F(DamagedPack, IsTooOldWhenARoleHasOtherFiles) {
  std::string manifest = ReadFile(dir_ / "pack.json");
  const std::string_view name = "network.onnx";
  manifest.replace(manifest.find(name, manifest.find(R"("reranker": )")), name.size(), "old.onnx");
  Replace("pack.json", manifest);
  fs::rename(dir_ / "reranker/network.onnx", dir_ / "reranker/old.onnx");
  EXPECT_THAT(Load(),
              Names("lists no reranker/network.onnx: the pack is too old", "`deploy/run build`"));
}

TEST(DefaultModelsDir, IsInTheUsersCache) {
  const char* before = std::getenv("XDG_CACHE_HOME");
  const std::string saved = before != nullptr ? before : "";
  setenv("XDG_CACHE_HOME", "/somewhere", 1);
  EXPECT_EQ(DefaultModelsDir(), "/somewhere/earwitness/models");
  setenv("XDG_CACHE_HOME", "", 1);
  EXPECT_THAT(DefaultModelsDir().string(), ::testing::EndsWith("/.cache/earwitness/models"));
  setenv("XDG_CACHE_HOME", saved.c_str(), 1);
}

}  // namespace
}  // namespace earwitness
