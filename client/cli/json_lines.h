#ifndef EARWITNESS_CLIENT_CLI_JSON_LINES_H_
#define EARWITNESS_CLIENT_CLI_JSON_LINES_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/terminal.h"

namespace earwitness::cli {

struct Line {
  // From 1.
  int number = 0;
  std::string_view text;
};

inline std::string LineName(int number) { return absl::StrCat("line ", number); }

// The lines of a UTF-8 file that are not blank. They point into `file`. It reads no further into a
// line than `most_megabytes`.
inline absl::StatusOr<std::vector<Line>> SplitLines(std::string_view file, size_t most_megabytes) {
  const size_t most_bytes = most_megabytes << 20;
  std::vector<Line> lines;
  const char line_end = file.substr(0, most_bytes + 1).find('\n') == file.npos ? '\r' : '\n';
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
