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

FileBytes::FileBytes(std::shared_ptr<const void> owner, std::string_view view)
    : owner_(std::move(owner)), view_(view) {}

FileBytes::FileBytes(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

absl::StatusOr<FileBytes> FileBytes::Open(const std::string& path) {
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
                     {static_cast<const char*>(start), size});
  }
  std::string bytes;
  std::array<char, 65536> block{};
  while (const ssize_t count = read(file, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) return failure();
    if (count > 0) bytes.append(block.data(), count);
  }
  return FileBytes(std::move(bytes));
}

}  // namespace earwitness
