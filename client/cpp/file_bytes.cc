#include "client/cpp/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace earwitness {

FileBytes::FileBytes(std::shared_ptr<const void> owner, std::string_view view, std::string path)
    : owner_(std::move(owner)), view_(view), path_(std::move(path)) {}

FileBytes::FileBytes(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

absl::StatusOr<FileBytes> FileBytes::Open(const std::string& path,
                                          const std::function<bool(std::string_view)>& enough) {
  const auto failure = [&] {
    const int error = errno;
    return absl::ErrnoToStatus(error, absl::StrCat("cannot read ", DisplayName(path)));
  };
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return failure();
  const absl::Cleanup closer = [file] { close(file); };
  struct stat status{};
  if (fstat(file, &status) != 0) return failure();
  if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(file, 0, SEEK_CUR) == 0) {
    const auto size = static_cast<size_t>(status.st_size);
    void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) return failure();
    return FileBytes(std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); }),
                     {static_cast<const char*>(start), size}, path == "-" ? "" : path);
  }
  std::string bytes;
  std::array<char, 65536> block{};
  while (const ssize_t count = read(file, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return failure();
    if (count > 0) bytes.append(block.data(), count);
    if (enough && enough(bytes)) break;
  }
  return FileBytes(std::move(bytes));
}

absl::StatusOr<int> FileBytes::OpenDescriptor(std::string_view part) const {
  const bool whole = !path_.empty() && part.size() == view_.size();
  const int file =
      whole ? open(path_.c_str(), O_RDONLY | O_CLOEXEC) : memfd_create("audio", MFD_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot read it again");
  while (!whole && !part.empty()) {
    const ssize_t count = write(file, part.data(), part.size());
    if (count < 0) {
      const int error = errno;
      close(file);
      return absl::ErrnoToStatus(error, "cannot hold it in memory");
    }
    part.remove_prefix(count);
  }
  return file;
}

}  // namespace earwitness
