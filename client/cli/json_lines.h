#ifndef EARWITNESS_CLIENT_CLI_JSON_LINES_H_
#define EARWITNESS_CLIENT_CLI_JSON_LINES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/terminal.h"

namespace earwitness::cli {

struct Line {
  // From 1.
  int number = 0;
  std::string_view text;
};

inline std::string LineName(int number) { return absl::StrCat("line ", number); }

// The lines of a UTF-8 file that are not blank. They point into `file`.
inline absl::StatusOr<std::vector<Line>> SplitLines(std::string_view file) {
  std::vector<Line> lines;
  int number = 0;
  const char line_end = file.find('\n') == file.npos ? '\r' : '\n';
  for (std::string_view text : absl::StrSplit(file, line_end)) {
    ++number;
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
