#ifndef EARWITNESS_TESTS_STORAGE_FOLDERS_H_
#define EARWITNESS_TESTS_STORAGE_FOLDERS_H_

#include <filesystem>
#include <map>
#include <string>

#include "tests/support/testing.h"

namespace earwitness::testing {

// Every file under a folder, with its bytes.
inline std::map<std::filesystem::path, std::string> FolderContents(
    const std::filesystem::path& folder) {
  std::map<std::filesystem::path, std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.is_regular_file()) files[file.path().lexically_relative(folder)] = ReadFile(file);
  }
  return files;
}

inline void ReplaceFolder(const std::filesystem::path& folder, const std::filesystem::path& by) {
  std::filesystem::remove_all(folder);
  std::filesystem::copy(by, folder, std::filesystem::copy_options::recursive);
}

// The largest file with this extension in a data folder's database.
inline std::filesystem::path LargestFile(const std::filesystem::path& folder,
                                         std::string_view extension) {
  std::filesystem::path largest;
  for (const auto& file : std::filesystem::directory_iterator(folder / "db")) {
    if (file.path().extension() == extension &&
        (largest.empty() || file.file_size() > std::filesystem::file_size(largest))) {
      largest = file;
    }
  }
  return largest;
}

// `place` is from 0, for the first byte, up to 1.
inline void FlipBit(const std::filesystem::path& file, double place, unsigned bit = 0) {
  std::string bytes = ReadFile(file);
  char& byte = bytes.at(static_cast<size_t>(place * static_cast<double>(bytes.size())));
  byte = static_cast<char>(byte ^ (1U << bit));
  WriteFile(file, bytes);
}

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_STORAGE_FOLDERS_H_
