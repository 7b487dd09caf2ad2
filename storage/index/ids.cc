#include "storage/index/ids.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace earwitness {

std::string FormatId(uint64_t id) { return absl::StrFormat("%016x", id); }

uint64_t ParseId(std::string_view text) {
  uint64_t id = 0;
  return text.size() == 16 && absl::SimpleHexAtoi(text, &id) ? id : 0;
}

}  // namespace earwitness
