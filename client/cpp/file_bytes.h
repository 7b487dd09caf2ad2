#ifndef EARWITNESS_CLIENT_CPP_FILE_BYTES_H_
#define EARWITNESS_CLIENT_CPP_FILE_BYTES_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace earwitness {

// All of a file, read-only. Copies share the bytes.
class FileBytes {
 public:
  // A regular file is mapped, so its size costs no memory; a pipe is read to its end. "-" is
  // standard input.
  static absl::StatusOr<FileBytes> Open(const std::string& path);
  explicit FileBytes(std::string bytes);

  std::string_view view() const { return view_; }

 private:
  FileBytes(std::shared_ptr<const void> owner, std::string_view view);

  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

// How messages name the file at `path`.
inline std::string DisplayName(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_FILE_BYTES_H_
