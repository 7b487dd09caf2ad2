#ifndef EARWITNESS_TESTS_SUPPORT_STORED_BYTES_STORED_BYTES_H_
#define EARWITNESS_TESTS_SUPPORT_STORED_BYTES_STORED_BYTES_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace earwitness::testing {

// The files under a data folder that hold `marker`: as they are, or, for RocksDB's tables, once
// decompressed, counting entries that were deleted or replaced.
std::vector<std::string> FilesHolding(const std::filesystem::path& directory,
                                      std::string_view marker);

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SUPPORT_STORED_BYTES_STORED_BYTES_H_
