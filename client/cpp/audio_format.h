// Tells audio formats apart by their bytes, and finds where one recording ends and what is wrong
// with it. It decodes nothing. Private to the library.
#ifndef EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_
#define EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace earwitness {

// Enough to reach the first packet of an Ogg file.
inline constexpr size_t kSignatureBytes = 36;
inline constexpr size_t kWavChunkHeaderBytes = 8;
// RFC 3533, section 6.
inline constexpr size_t kOggHeaderBytes = 27;
inline constexpr uint8_t kOggFirstPage = 2;

// One recording in a file, which holds several if they were joined with `cat`.
struct FilePart {
  enum class Kind : uint8_t { kOggOpus, kWebmOpus, kMp3, kSoundFile, kFfmpeg, kNotAudio };

  Kind kind = Kind::kSoundFile;
  // Points into the file.
  std::string_view bytes;
  // FFmpeg's name for the container, if it may be asked to read this.
  std::string_view demuxer;
  // To be read in place of the first bytes, where a header is out of date.
  std::string mended_header;
  // What is wrong, as a clause about "it". Empty if nothing is known to be.
  std::string fault;
  // From a WebM's header.
  std::optional<absl::Time> recorded;
};

// Takes the first part off `file`, which always becomes shorter unless it is empty.
FilePart TakePart(std::string_view& file);

bool IsOpusContainer(std::string_view start);
// The first frame of MP3 or AAC. Raw PCM can begin in the same way.
bool HasFrameSync(std::string_view start);
// Whether bytes outside any recording are a tag or padding, and so no loss.
bool IsTagOrPadding(std::string_view bytes);
// Whether the bytes after a WAV's stated end start a chunk, and so are not more samples.
bool IsWavChunk(std::string_view start);
// What a recorder writes while it cannot know a WAV's length: about 2 or 4 GiB.
bool IsPlaceholderLength(uint64_t bytes);

// The size of the Ogg page that starts `bytes`; 0 if it is not all there.
size_t OggPageBytes(std::string_view bytes);
bool HasRightChecksum(std::string_view page);

uint64_t LittleEndian(std::string_view bytes);

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_
