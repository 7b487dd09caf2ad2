#ifndef EARWITNESS_STORAGE_INDEX_STEMMER_H_
#define EARWITNESS_STORAGE_INDEX_STEMMER_H_

#include <string>
#include <string_view>

namespace earwitness {

// The stem that the forms of a lower-case English word share: `feed` for `fed` and `feeding`. It
// undoes inflection, irregular verbs included, and little else, since embeddings find the rest.
std::string Stem(std::string_view word);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_STEMMER_H_
