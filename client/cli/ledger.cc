#include "client/cli/ledger.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/terminal.h"
#include "client/cpp/digest.h"

namespace earwitness::cli {
namespace {

std::filesystem::path StateFolder() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state != '\0') return state;
  const char* const home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : "/") / ".local/state";
}

std::string BodyId(std::string_view bytes) {
  constexpr size_t kHeaderBytes = 4096;
  return absl::BytesToHexString(Digest(bytes.substr(std::min(kHeaderBytes, bytes.size() / 2))));
}

}  // namespace

Ledger::Ledger() : file_(StateFolder() / "earwitness/ingested") {
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    Entry entry;
    // A line that a crash tore is passed over.
    if (words.size() != 6 || !absl::SimpleAtoi(words[1], &entry.size) ||
        !absl::HexStringToBytes(words[3], &entry.digest) ||
        !absl::HexStringToBytes(words[4], &entry.first_digest) ||
        !absl::ParseDuration(words[5], &entry.heard)) {
      continue;
    }
    entry.path_id = words[0];
    entry.body_id = words[2];
    by_digest_[entry.digest] = by_path_[entry.path_id] = entry;
  }
}

Ledger::Entry Ledger::Identify(const std::string& path, std::string_view bytes,
                               const std::string& digest) const {
  std::error_code ignored;
  const std::string path_id = DerivedId({std::filesystem::canonical(path, ignored).string()});
  if (const auto same = by_digest_.find(digest); same != by_digest_.end()) {
    Entry entry = same->second;
    entry.path_id = path_id;
    return entry;
  }
  Entry entry{path_id, bytes.size(), BodyId(bytes), digest, digest};
  if (const auto before = by_path_.find(path_id);
      before != by_path_.end() && before->second.size <= bytes.size() &&
      before->second.body_id == BodyId(bytes.substr(0, before->second.size))) {
    entry.first_digest = before->second.first_digest;
  }
  return entry;
}

void Ledger::Note(const Entry& entry) {
  by_digest_[entry.digest] = entry;
  if (std::exchange(by_path_[entry.path_id], entry) == entry) return;
  std::error_code ignored;
  if (std::filesystem::create_directories(file_.parent_path(), ignored)) {
    std::filesystem::permissions(file_.parent_path(), std::filesystem::perms::owner_all, ignored);
  }
  std::ofstream lines(file_, std::ios::app);
  // The line break comes first, so that a torn line does not spoil the next.
  lines << absl::StrCat("\n", entry.path_id, " ", entry.size, " ", entry.body_id, " ",
                        absl::BytesToHexString(entry.digest), " ",
                        absl::BytesToHexString(entry.first_digest), " ",
                        absl::FormatDuration(entry.heard));
  if (!lines.flush() && !std::exchange(warned_, true)) {
    PrintNotice(absl::StrCat("cannot write ", file_.string(),
                             ", so a later run may store twice a file that has grown; set "
                             "XDG_STATE_HOME to a folder that can be written"));
  }
}

}  // namespace earwitness::cli
