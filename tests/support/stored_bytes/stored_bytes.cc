#include "tests/support/stored_bytes/stored_bytes.h"

#include <rocksdb/sst_file_reader.h>

#include <fstream>
#include <sstream>

#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

bool TableHolds(const std::filesystem::path& file, std::string_view marker) {
  rocksdb::SstFileReader table{rocksdb::Options()};
  if (!table.Open(file).ok()) return false;  // A compaction is writing it, or has removed it.
  const std::unique_ptr<rocksdb::Iterator> entry = table.NewTableIterator();
  for (entry->SeekToFirst(); entry->Valid(); entry->Next()) {
    if ((entry->key().ToString() + entry->value().ToString()).find(marker) != std::string::npos)
      return true;
  }
  EXPECT_TRUE(entry->status().ok()) << file;
  return false;
}

}  // namespace

std::vector<std::string> FilesHolding(const std::filesystem::path& directory,
                                      std::string_view marker) {
  std::vector<std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(directory)) {
    if (!file.is_regular_file()) continue;
    std::stringstream bytes;
    bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
    if (bytes.view().find(marker) != std::string_view::npos ||
        (file.path().extension() == ".sst" && TableHolds(file.path(), marker))) {
      files.push_back(file.path().filename());
    }
  }
  return files;
}

}  // namespace earwitness::testing
