#include "client/cli/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"

namespace earwitness::cli {

absl::Status WriteOutput(const std::string& path,
                         const std::function<absl::Status(std::ostream&)>& write) {
  if (path == "-") return write(std::cout);
  const std::string what = absl::StrCat("cannot write ", path);
  const auto write_to = [&](const std::string& target) {
    std::ofstream file(target, std::ios::binary);
    const absl::Status status = file ? write(file) : absl::OkStatus();
    return file && file.flush() ? status : absl::ErrnoToStatus(errno == 0 ? EIO : errno, what);
  };
  std::error_code error;
  const std::filesystem::file_status existing = std::filesystem::symlink_status(path, error);
  if (exists(existing) && !is_regular_file(existing)) return write_to(path);

  std::string partial = path + ".partial-XXXXXX";
  const int descriptor = mkstemp(partial.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, what);
  const absl::Cleanup cleanup = [&] {
    close(descriptor);
    unlink(partial.c_str());
  };
  RETURN_IF_ERROR(write_to(partial));
  if (fsync(descriptor) != 0 || std::rename(partial.c_str(), path.c_str()) != 0) {
    return absl::ErrnoToStatus(errno, what);
  }
  return absl::OkStatus();
}

}  // namespace earwitness::cli
