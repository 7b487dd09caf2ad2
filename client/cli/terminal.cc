#include "client/cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <atomic>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace earwitness::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
std::atomic<bool> progress_shown = false;

struct Character {
  // Negative for a byte that is not UTF-8.
  int32_t code = -1;
  std::string_view bytes;
};

Character TakeCharacter(std::string_view& text) {
  Character character;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     std::ssize(text), &character.code);
  character.bytes = text.substr(0, std::max<utf8proc_ssize_t>(size, 1));
  text.remove_prefix(character.bytes.size());
  return character;
}

bool Steers(int32_t code) {
  constexpr int32_t kNonJoiner = 0x200C;
  constexpr int32_t kJoiner = 0x200D;
  const utf8proc_category_t category = utf8proc_category(code);
  // The two joiners are part of how some scripts and emoji are spelled.
  if (category == UTF8PROC_CATEGORY_CF) return code != kNonJoiner && code != kJoiner;
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(TakeCharacter(text).code);
  return width;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (code >= 0 && !Steers(code)) {
      shown += bytes;
    } else if (code == '\n') {
      shown += "\\n";
    } else if (bytes.size() == 1) {
      absl::StrAppendFormat(&shown, "\\x%02x", static_cast<uint8_t>(bytes[0]));
    } else {
      absl::StrAppendFormat(&shown, "\\u%04x", code);
    }
  }
  return shown;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (TakeCharacter(text).code < 0) return false;
  }
  return true;
}

void PrintLine(std::string_view text) {
  ClearProgress();
  std::cout << Printable(text) << '\n';
}

void PrintNotice(std::string_view text) {
  ClearProgress();
  std::cerr << absl::StrCat("earwitness: ", Printable(text), "\n");
}

void PrintTable(const std::vector<std::string>& heads,
                const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(Printable(row[i])));
    }
  }
  for (size_t i = 0; i < std::min(heads.size(), widths.size()); ++i) {
    if (widths[i] > 0) widths[i] = std::max(widths[i], heads[i].size());
  }
  const auto print = [&](const std::vector<std::string>& row) {
    std::string line(indent);
    for (size_t i = 0; i < std::min(row.size(), widths.size()); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = Printable(row[i]);
      line.append(cell).append(widths[i] - Width(cell) + 2, ' ');
    }
    PrintLine(absl::StripTrailingAsciiWhitespace(line));
  };
  if (!heads.empty() && !rows.empty()) print(heads);
  std::ranges::for_each(rows, print);
}

void ShowProgress(std::string_view text) {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return;
  const size_t columns = size.ws_col > 0 ? size.ws_col : 80;
  const std::string line = Printable(text);
  std::string_view rest = line;
  // A line that wraps could not be erased.
  for (size_t width = 0; !rest.empty() && width + 2 < columns;) {
    width += utf8proc_charwidth(TakeCharacter(rest).code);
  }
  progress_shown = true;
  std::cerr << absl::StrCat(kEraseLine, line.substr(0, line.size() - rest.size()));
}

void ClearProgress() {
  if (progress_shown.exchange(false)) std::cerr << kEraseLine;
}

bool CanConfirm() { return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

bool Confirm(std::string_view question) {
  ClearProgress();
  std::cerr << Printable(question) << " [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes";
}

}  // namespace earwitness::cli
