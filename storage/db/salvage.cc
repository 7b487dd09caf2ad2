#include "storage/db/salvage.h"

#include <unistd.h>

#include <algorithm>
#include <optional>

#include "absl/container/btree_map.h"
#include "proto/support/status_macros.h"
#include "storage/db/engine.h"
#include "storage/db/keys.h"
#include "storage/db/remains.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

// Reads every file twice: first to find each key's newest write, then to copy it. So only the keys
// need fit in memory.
class Salvager {
 public:
  Salvager(const fs::path& database, Engine& staged) : database_(database), staged_(staged) {
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator(database, ignored)) {
      const fs::path kind = file.path().extension();
      if (kind == ".sst" || kind == ".log") files_.push_back(file.path());
    }
    std::ranges::sort(files_);
  }

  absl::StatusOr<Salvaged> Run() && {
    for (const fs::path& file : files_) {
      // A file that this user may not read is not lost.
      if (access(file.c_str(), R_OK) != 0 && errno == EACCES) {
        return absl::ErrnoToStatus(errno, "cannot read " + file.string());
      }
      if (!Read(file, [&](const Remnant& found) { Survey(found); })) {
        report_.damaged_files.push_back(file.filename());
      }
    }
    const Witness witness = Witness::Read(database_).value_or(Witness());
    CountLostCommits(witness);
    TakeFromSpare(std::max(witness.vital_commit, vital_commit_));
    for (const fs::path& file : files_) {
      Read(file, [&](const Remnant& found) {
        const auto newest = newest_.find(found.key);
        if (newest == newest_.end() || newest->second.sequence != found.sequence) return;
        if (found.value && !IsEngineKey(found.key)) Put(found.key, std::string(*found.value));
        newest_.erase(newest);
      });
    }
    written_.Update(staged_.Write(batch_));
    RETURN_IF_ERROR(written_);
    return std::move(report_);
  }

 private:
  struct Newest {
    uint64_t sequence;
    bool live;
  };

  static bool Read(const fs::path& file, RemnantVisitor visit) {
    return file.extension() == ".sst" ? ReadTableRemains(file, visit) : ReadLogRemains(file, visit);
  }

  void Survey(const Remnant& found) {
    const Newest write{found.sequence, found.value.has_value()};
    Newest& newest = newest_.try_emplace(std::string(found.key), write).first->second;
    if (found.sequence > newest.sequence) newest = write;
    if (found.value && TableOf(found.key) == Table::kCommit) {
      vital_commit_ = std::max(vital_commit_, ReadNumber(*found.value));
    }
  }

  bool Live(std::string_view key) const {
    const auto found = newest_.find(key);
    return found != newest_.end() && found->second.live;
  }

  void CountLostCommits(const Witness& witness) {
    uint64_t last = 0;
    int commits = 0;
    const std::string prefix = MakeKey(kSystemSpace, Table::kCommit);
    for (auto at = newest_.lower_bound(prefix);
         at != newest_.end() && at->first.starts_with(prefix); ++at) {
      if (!at->second.live) continue;
      last = NumberOf(at->first, 0);
      ++commits;
    }
    report_.witnessed = witness.commit > 0;
    if (last > 0) report_.lost_last_commits = witness.commit - std::min(last, witness.commit);
    report_.lost_earlier_commits = (report_.witnessed || commits > 0) &&
                                   (commits != 1 || !Live(MakeKey(kSystemSpace, Table::kAnchor)));
  }

  // A whole spare copy is the truth of the vital tables. One that is not can only fill gaps.
  void TakeFromSpare(uint64_t vital_commit) {
    absl::btree_map<std::string, std::string> spare;
    const Spare::Extent extent =
        Spare(*rocksdb::Env::Default(), database_).Read([&](std::string_view batch) {
          ReadBatchRemains(batch, [&](const Remnant& found) {
            if (found.value) spare[found.key] = *found.value;
            if (!found.value) spare.erase(found.key);
          });
        });
    // With no witness, a spare copy that stops at damage may hide a later commit.
    report_.spare_whole =
        extent.commit > 0 && extent.commit >= vital_commit && (extent.clean || report_.witnessed);
    for (const auto& [key, value] : spare) {
      if (!report_.spare_whole && newest_.contains(key)) continue;
      report_.restored_tokens += TableOf(key) == Table::kToken && !Live(key);
      Put(key, value);
    }
    if (!report_.spare_whole) return;
    absl::erase_if(newest_, [&](const auto& entry) {
      const auto& [key, newest] = entry;
      report_.restored_revocations +=
          TableOf(key) == Table::kToken && newest.live && !spare.contains(key);
      return IsVital(TableOf(key));
    });
  }

  void Put(std::string_view key, std::string value) {
    batch_.Put(key, std::move(value));
    if (batch_.bytes() >= 1 << 20) written_.Update(staged_.Write(std::exchange(batch_, {})));
  }

  const fs::path database_;
  Engine& staged_;
  std::vector<fs::path> files_;
  absl::btree_map<std::string, Newest> newest_;
  uint64_t vital_commit_ = 0;
  Batch batch_;
  absl::Status written_;
  Salvaged report_;
};

}  // namespace

absl::StatusOr<Salvaged> Salvage(const fs::path& database, Engine& staged) {
  return Salvager(database, staged).Run();
}

}  // namespace earwitness
