#ifndef EARWITNESS_CLIENT_CPP_DIGEST_H_
#define EARWITNESS_CLIENT_CPP_DIGEST_H_

#include <initializer_list>
#include <string>
#include <string_view>

namespace earwitness {

// The 32 bytes of BLAKE2b-256.
std::string Digest(std::string_view bytes);

// An id of 32 hexadecimal digits, the same whenever the parts are.
std::string DerivedId(std::initializer_list<std::string_view> parts);

// An id of 32 random hexadecimal digits.
std::string RandomId();

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_DIGEST_H_
