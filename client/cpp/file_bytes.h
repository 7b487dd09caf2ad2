#ifndef EARWITNESS_CLIENT_CPP_FILE_BYTES_H_
#define EARWITNESS_CLIENT_CPP_FILE_BYTES_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace earwitness {

// All of a file, read-only. Copies share the bytes.
class FileBytes {
 public:
  // A regular file is mapped, so its size costs no memory. A pipe is read to its end, or until
  // `enough` holds for what has come. "-" is standard input.
  static absl::StatusOr<FileBytes> Open(
      const std::string& path, const std::function<bool(std::string_view)>& enough = nullptr);
  explicit FileBytes(std::string bytes);

  std::string_view view() const { return view_; }
  // A file that holds just `part` of the view, for another program to read. The caller closes it.
  absl::StatusOr<int> OpenDescriptor(std::string_view part) const;

 private:
  FileBytes(std::shared_ptr<const void> owner, std::string_view view, std::string path);

  std::shared_ptr<const void> owner_;
  std::string_view view_;
  // Empty unless the bytes can be read again from there.
  std::string path_;
};

// How messages name the file at `path`.
inline std::string DisplayName(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_FILE_BYTES_H_
