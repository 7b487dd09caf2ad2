#ifndef EARWITNESS_STORAGE_INDEX_TERMS_H_
#define EARWITNESS_STORAGE_INDEX_TERMS_H_

#include <string>
#include <string_view>
#include <vector>

namespace earwitness {

// The index terms of `text`, in order: its words without case or accents, less stop words, stemmed.
std::vector<std::string> Terms(std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_TERMS_H_
