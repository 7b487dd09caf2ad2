#ifndef EARWITNESS_TESTS_CLIENT_FFMPEG_H_
#define EARWITNESS_TESTS_CLIENT_FFMPEG_H_

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tests/support/testing.h"

namespace earwitness::testing {

// Where `deploy/run` links the pinned FFmpeg.
inline std::filesystem::path FfmpegFolder() { return SourcePath("build/libexec"); }

// Runs FFmpeg in `folder`, on a clip of tests/fixtures. The shell reads `arguments`.
inline void Convert(std::string_view clip, const std::filesystem::path& folder,
                    std::string_view arguments) {
  const std::string command = absl::StrCat(
      "cd '", folder.string(), "' && '", FfmpegFolder().string(), "/ffmpeg' -nostdin -v error -i '",
      SourcePath("tests/fixtures").string(), "/", clip, ".opus' ", arguments);
  ASSERT_EQ(std::system(command.c_str()), 0) << command;  // NOLINT(bugprone-command-processor)
}

// Arguments for `Convert`.
inline constexpr std::string_view kInverted = " -af 'pan=stereo|c0=c0|c1=-1*c0' ";
inline constexpr std::string_view kPicture = " -f lavfi -i color=s=32x32:r=2:d=3 ";

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_CLIENT_FFMPEG_H_
