#ifndef EARWITNESS_CLIENT_CLI_LEDGER_H_
#define EARWITNESS_CLIENT_CLI_LEDGER_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace earwitness::cli {

// Remembers the files that were sent from folders, by hashes alone. A recording is known to the
// daemon by its digest, so one that grew after it was sent would be stored twice. With this it
// keeps its first digest, and the daemon hears only what is new.
class Ledger {
 public:
  struct Entry {
    bool operator==(const Entry&) const = default;

    std::string path_id;
    uint64_t size = 0;
    // Of the file less its header, which a recorder rewrites at the end.
    std::string body_id;
    std::string digest;
    // The digest to give the daemon.
    std::string first_digest;
    // The length that a daemon stored of these very bytes. Zero if none has finished them.
    absl::Duration heard;
  };

  // Reads earwitness/ingested in the user's state folder.
  Ledger();

  // `digest` is that of `bytes`.
  Entry Identify(const std::string& path, std::string_view bytes, const std::string& digest) const;
  // If the ledger cannot be written, it says so once and goes on in memory.
  void Note(const Entry& entry);

 private:
  std::filesystem::path file_;
  std::map<std::string, Entry> by_path_;
  std::map<std::string, Entry> by_digest_;
  bool warned_ = false;
};

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_LEDGER_H_
