#ifndef EARWITNESS_SERVER_SOUNDS_SOUND_BUFFER_H_
#define EARWITNESS_SERVER_SOUNDS_SOUND_BUFFER_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/types/span.h"

namespace earwitness {

// The recent audio of a stream, whose gaps take no room. Not thread-safe.
class SoundBuffer {
 public:
  // `position` is never before `end()`. Samples that are not numbers become silence.
  void Append(int64_t position, absl::Span<const float> samples);
  // Lets go of what lies before `position`.
  void Release(int64_t position);

  // The samples in [begin, end), with silence where none are held.
  std::vector<float> Read(int64_t begin, int64_t end) const;
  // The first position from `position` on that holds audio, or else `end()`.
  int64_t NextHeld(int64_t position) const;
  // Just past the last sample appended.
  int64_t end() const { return end_; }

 private:
  struct Piece {
    int64_t end() const { return begin + static_cast<int64_t>(samples.size()); }

    int64_t begin = 0;
    std::vector<float> samples;
  };

  std::deque<Piece> pieces_;
  int64_t end_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SOUNDS_SOUND_BUFFER_H_
