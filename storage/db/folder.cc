#include "storage/db/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/support/status_macros.h"
#include "storage/db/files.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

// A staged database takes one of these names once it is whole.
constexpr std::string_view kReplacement = "db.new";
constexpr std::string_view kRepaired = "db.repaired";
constexpr std::string_view kAsidePrefix = "damaged-";

}  // namespace

absl::StatusOr<std::unique_ptr<Folder>> Folder::Lock(const fs::path& directory, bool create) {
  absl::Status no_store =
      absl::NotFoundError(absl::StrCat(directory.string(), " holds no store; check --data-dir"));
  if (!create && !Exists(directory)) return no_store;
  if (create && !Exists(directory / "FORMAT")) RETURN_IF_ERROR(MakePrivateFolder(directory));
  const int lock = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", directory.string()));
  std::unique_ptr<Folder> folder(new Folder(directory, lock));
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "another daemon is using ", directory.string(), "; stop it, or choose another --data-dir"));
  }
  // A file that this user may not read is not a damaged one.
  absl::Status readable = ReadWholeFile(directory / "FORMAT").status();
  if (absl::IsUnavailable(readable)) return readable;
  // The version is a file of its own, so that a newer store is refused before RocksDB touches it.
  if (const int format = folder->format(); format > kFormat) {
    return absl::FailedPreconditionError(absl::StrCat(
        (directory / "FORMAT").string(), " says format ", format,
        ", and this version reads up to format ", kFormat,
        "; upgrade Earwitness. If no newer version has used the store, that file is damaged: "
        "delete it, and run `earwitnessd --repair`"));
  }
  RETURN_IF_ERROR(folder->FinishAdopting());
  if (!create && folder->empty()) return no_store;
  return folder;
}

Folder::~Folder() { close(lock_); }

bool Folder::empty() const {
  return !Exists(path_ / "FORMAT") && !Exists(database()) && !Exists(path_ / "RESERVE");
}

int Folder::format() const {
  int format = 0;
  const std::string text = ReadWholeFile(path_ / "FORMAT").value_or("");
  return absl::SimpleAtoi(text, &format) ? std::max(format, 0) : 0;
}

absl::Status Folder::WriteFormat(const fs::path& directory) {
  return ReplaceFile(directory / "FORMAT", absl::StrCat(kFormat, "\n"));
}

absl::Status Folder::Adopt(bool keep_old) {
  RETURN_IF_ERROR(Rename(staging(), path_ / (keep_old ? kRepaired : kReplacement)));
  return FinishAdopting();
}

absl::Status Folder::FinishAdopting() {
  for (const std::string_view name : {kReplacement, kRepaired}) {
    if (!Exists(path_ / name)) continue;
    RETURN_IF_ERROR(WriteFormat(path_));
    if (name == kRepaired && Exists(database())) {
      int last = 0;
      for (const fs::path& aside : SetAside()) {
        int number = 0;
        if (absl::SimpleAtoi(aside.filename().string().substr(kAsidePrefix.size()), &number)) {
          last = std::max(last, number);
        }
      }
      RETURN_IF_ERROR(
          Rename(database(), path_ / absl::StrFormat("%s%03d", kAsidePrefix, last + 1)));
    }
    RETURN_IF_ERROR(RemoveAll(database()));
    RETURN_IF_ERROR(Rename(path_ / name, database()));
  }
  return absl::OkStatus();
}

std::vector<fs::path> Folder::SetAside() const {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    if (entry.path().filename().string().starts_with(kAsidePrefix)) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

}  // namespace earwitness
