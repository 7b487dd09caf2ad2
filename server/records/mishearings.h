#ifndef EARWITNESS_SERVER_RECORDS_MISHEARINGS_H_
#define EARWITNESS_SERVER_RECORDS_MISHEARINGS_H_

#include <string_view>

#include "earwitness/stored/stored.pb.h"
#include "models/text/text_encoder.h"

namespace earwitness {

// The most that one record keeps.
inline constexpr int kMostMishearings = 8;

// Notes in a spoken record what it teaches that its text is about to become `corrected`.
void NoteMishearings(std::string_view corrected, const TextEncoder& dictionary,
                     stored::Record& record);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_MISHEARINGS_H_
