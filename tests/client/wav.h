#ifndef EARWITNESS_TESTS_CLIENT_WAV_H_
#define EARWITNESS_TESTS_CLIENT_WAV_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace earwitness::testing {

// A 16-bit WAV file, whose header is 44 bytes.
inline std::string Wav(const std::vector<float>& interleaved, int rate, int channels) {
  std::string wav;
  const auto put = [&](int64_t value, int size) {
    for (int i = 0; i < size; ++i) wav.push_back(static_cast<char>(value >> (8 * i)));
  };
  wav += "RIFF";
  put(36 + 2 * std::ssize(interleaved), 4);
  wav += "WAVEfmt ";
  put(16, 4);
  put(1, 2);
  put(channels, 2);
  put(rate, 4);
  put(int64_t{2} * rate * channels, 4);
  put(int64_t{2} * channels, 2);
  put(16, 2);
  wav += "data";
  put(2 * std::ssize(interleaved), 4);
  for (const float sample : interleaved) {
    put(static_cast<int64_t>(32767 * std::clamp(sample, -1.0F, 1.0F)), 2);
  }
  return wav;
}

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_CLIENT_WAV_H_
