#ifndef EARWITNESS_CLIENT_CLI_JSON_LINES_H_
#define EARWITNESS_CLIENT_CLI_JSON_LINES_H_

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/terminal.h"
#include "client/cpp/file_bytes.h"

namespace earwitness::cli {

struct Line {
  // From 1.
  int number = 0;
  std::string_view text;
};

inline std::string LineName(int number) { return absl::StrCat("line ", number); }

// The error of a batch that was to be stored, after `lines_sent` lines. A refusal of the first
// batch stored nothing, and a rerun would only meet it again.
inline absl::Status Partway(size_t lines_sent, const absl::Status& status) {
  if (lines_sent == 0 && (absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status) ||
                          absl::IsUnauthenticated(status) || absl::IsNotFound(status))) {
    return status;
  }
  return {status.code(),
          absl::StrCat("stopped partway (run it again to finish): ", status.message())};
}

inline char LineEnd(std::string_view file, size_t most_bytes) {
  return file.substr(0, most_bytes + 1).find('\n') == file.npos ? '\r' : '\n';
}

// Opens a file for `SplitLines`. A pipe is read no further than into a line that is too long.
inline absl::StatusOr<FileBytes> OpenLines(const std::string& path, size_t most_megabytes) {
  const size_t most_bytes = most_megabytes << 20;
  std::optional<char> line_end;
  size_t line_start = 0;
  return FileBytes::Open(path, [&](std::string_view bytes) {
    if (bytes.size() - line_start <= most_bytes) return false;
    if (!line_end) line_end = LineEnd(bytes, most_bytes);
    // Adds nothing if the line has no end yet.
    line_start += bytes.substr(line_start, most_bytes + 1).rfind(*line_end) + 1;
    return bytes.size() - line_start > most_bytes &&
           bytes.substr(line_start, most_bytes + 1).find(*line_end) == bytes.npos;
  });
}

// The lines of a UTF-8 file that are not blank. They point into `file`. It reads no further into a
// line than `most_megabytes`.
inline absl::StatusOr<std::vector<Line>> SplitLines(std::string_view file, size_t most_megabytes) {
  const size_t most_bytes = most_megabytes << 20;
  std::vector<Line> lines;
  const char line_end = LineEnd(file, most_bytes);
  for (int number = 1; !file.empty(); ++number) {
    std::string_view text = file.substr(0, most_bytes + 1);
    text = text.substr(0, text.find(line_end));
    if (text.size() > most_bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(LineName(number), ": it is longer than ", most_megabytes,
                       " MB, the limit; put each JSON object on a line of its own"));
    }
    file.remove_prefix(std::min(text.size() + 1, file.size()));
    if (!IsUtf8(text) || text.find('\0') != text.npos) {
      return absl::InvalidArgumentError(
          absl::StrCat(LineName(number), ": the text is not UTF-8; save the file as UTF-8"));
    }
    text = absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
    if (!text.empty()) lines.push_back({number, text});
  }
  return lines;
}

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_JSON_LINES_H_
