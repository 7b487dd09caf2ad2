#include "client/cli/folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace earwitness::cli {
namespace {

// The last two are the versions of SMB, which older headers do not name.
constexpr uint32_t kNetworkFileSystems[] = {NFS_SUPER_MAGIC, 0xFF534D42, 0xFE534D42};

bool EndsWithAny(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(
      endings, [&](std::string_view ending) { return absl::EndsWithIgnoreCase(name, ending); });
}

void MapZeros(int number, siginfo_t* fault, void* /*context*/) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  char* const address = static_cast<char*>(fault->si_addr);
  if (fault->si_code != BUS_ADRERR ||
      mmap(address - reinterpret_cast<uintptr_t>(address) % page, page, PROT_READ,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    signal(number, SIG_DFL);
    raise(number);
  }
}

}  // namespace

void ListFolder(const std::string& folder, FolderListing& listing) {
  std::vector<std::filesystem::directory_entry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(*entry);
  }
  if (error) {
    listing.errors.push_back(
        absl::ErrnoToStatus(error.value(), absl::StrCat("cannot read ", folder)));
  }
  std::ranges::sort(entries);
  for (const std::filesystem::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "lost+found" ||
        EndsWithAny(name, {".part", ".partial", ".filepart", ".crdownload", ".tmp"})) {
      continue;
    }
    struct stat status{};
    if (stat(entry.path().c_str(), &status) != 0) {
      // A file may go while the folder is read.
      if (const int cause = errno; cause != ENOENT) {
        listing.errors.push_back(
            absl::ErrnoToStatus(cause, absl::StrCat("cannot read ", entry.path().string())));
      }
    } else if (S_ISREG(status.st_mode)) {
      listing.files.push_back({entry.path(), status.st_size, absl::TimeFromTimespec(status.st_mtim),
                               absl::TimeFromTimespec(status.st_ctim)});
    } else if (S_ISDIR(status.st_mode) && !entry.is_symlink(error)) {
      ListFolder(entry.path(), listing);
    }
  }
}

bool IsBeingWritten(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  // A read lease is refused while there is a writer. One that comes during the lease raises a
  // signal, and SIGURG is ignored.
  fcntl(file, F_SETSIG, SIGURG);
  const bool refused = fcntl(file, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
  // NFS and SMB also refuse it when their server has lent this machine nothing.
  struct statfs system{};
  const bool remote =
      fstatfs(file, &system) == 0 &&
      std::ranges::count(kNetworkFileSystems, static_cast<uint32_t>(system.f_type)) > 0;
  close(file);
  return refused && !remote;
}

bool IsNamedAsAudio(const std::string& path) {
  return EndsWithAny(path, {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac",
                            ".amr", ".aif", ".aiff", ".caf", ".wma", ".3ga"});
}

void SurviveTruncatedFiles() {
  struct sigaction action{};
  action.sa_sigaction = MapZeros;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace earwitness::cli
