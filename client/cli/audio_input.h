// What the commands that send audio share.
#ifndef EARWITNESS_CLIENT_CLI_AUDIO_INPUT_H_
#define EARWITNESS_CLIENT_CLI_AUDIO_INPUT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "client/cli/context.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/file_bytes.h"

namespace earwitness::cli {

// From `--session`, `--device`, `--at` and `--include-forgotten`.
absl::StatusOr<v1::ListenStart> StartOf(const Context& context);

inline void PrintFileNotices(const std::string& path, const std::vector<std::string>& notices) {
  for (const std::string& notice : notices) {
    PrintNotice(absl::StrCat(DisplayName(path), ": ", notice));
  }
}

// For the daemon's `damaged_count`.
inline std::string DamageNotice(int places) {
  return absl::StrCat("it is damaged in ", Count(places, "place"), ", and the audio there is lost");
}

// As `ReadClip`, and prints what is wrong with the file.
inline absl::StatusOr<Clip> ReadClipWithNotices(const std::string& path) {
  absl::StatusOr<Clip> clip = ReadClip(path);
  if (clip.ok()) PrintFileNotices(path, clip->notices);
  return clip;
}

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_AUDIO_INPUT_H_
