#include "server/sounds/sound_buffer.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace earwitness {

void SoundBuffer::Append(int64_t position, absl::Span<const float> samples) {
  constexpr size_t kPieceSamples = 8000;
  if (samples.empty()) return;
  if (pieces_.empty() || position != end_ || pieces_.back().samples.size() >= kPieceSamples) {
    pieces_.push_back({.begin = position});
  }
  std::vector<float>& held = pieces_.back().samples;
  for (auto at = held.insert(held.end(), samples.begin(), samples.end()); at != held.end(); ++at) {
    *at = std::isnan(*at) ? 0 : std::clamp(*at, -1.0F, 1.0F);
  }
  end_ = pieces_.back().end();
}

void SoundBuffer::Release(int64_t position) {
  while (!pieces_.empty() && pieces_.front().end() <= position) pieces_.pop_front();
}

std::vector<float> SoundBuffer::Read(int64_t begin, int64_t end) const {
  std::vector<float> samples(std::max<int64_t>(end - begin, 0));
  auto piece = std::ranges::upper_bound(pieces_, begin, {}, &Piece::end);
  for (; piece != pieces_.end() && piece->begin < end; ++piece) {
    const int64_t from = std::max(begin, piece->begin);
    const int64_t count = std::min(end, piece->end()) - from;
    if (count <= 0) continue;
    std::copy_n(piece->samples.begin() + (from - piece->begin), count,
                samples.begin() + (from - begin));
  }
  return samples;
}

int64_t SoundBuffer::NextHeld(int64_t position) const {
  const auto piece = std::ranges::upper_bound(pieces_, position, {}, &Piece::end);
  return std::max(position, piece == pieces_.end() ? end_ : piece->begin);
}

}  // namespace earwitness
