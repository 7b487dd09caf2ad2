#ifndef EARWITNESS_STORAGE_NEW_SPACE_H_
#define EARWITNESS_STORAGE_NEW_SPACE_H_

#include <cstdint>
#include <string_view>

#include "storage/store.h"

// What creating and deleting a space are, in either database.
namespace earwitness {

absl::Status NoSuchSpace(std::string_view name);
// `spaces` is how many the store holds.
absl::Status CheckMayCreate(const Store::Options& options, std::string_view name, bool exists,
                            size_t spaces, bool kept_out);
stored::Head NewHead(std::string_view name, uint64_t id);
stored::Change FirstChange(stored::Settings settings);
// The change to the system space that keeps a name out.
stored::Change KeepOut(std::string_view name, uint64_t id);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_NEW_SPACE_H_
