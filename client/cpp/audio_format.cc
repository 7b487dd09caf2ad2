#include "client/cpp/audio_format.h"

#include <ogg/ogg.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/support/ebml.h"

namespace earwitness {
namespace {

using namespace std::string_view_literals;  // NOLINT(google-build-using-namespace)
using PartKind = FilePart::Kind;

constexpr std::string_view kEbmlSignature = "\x1A\x45\xDF\xA3";
constexpr std::string_view kAsfSignature = "\x30\x26\xB2\x75\x8E\x66\xCF\x11";
constexpr std::string_view kCafSignature = "caff\0\1\0\0"sv;

bool HasAt(std::string_view bytes, size_t at, std::string_view text) {
  return at <= bytes.size() && bytes.substr(at).starts_with(text);
}

// Skips the ID3 tags that may come before any format.
std::string_view AfterTags(std::string_view bytes) {
  constexpr size_t kTagHeaderBytes = 10;
  constexpr int kHasFooter = 0x10;
  while (bytes.starts_with("ID3") && bytes.size() >= kTagHeaderBytes) {
    size_t size = 0;
    for (const char byte : bytes.substr(6, 4)) size = size << 7 | (byte & 0x7F);
    size += (bytes[5] & kHasFooter) != 0 ? 2 * kTagHeaderBytes : kTagHeaderBytes;
    bytes.remove_prefix(std::min(bytes.size(), size));
  }
  return bytes;
}

// Whether another recording starts just where one says that it ends.
bool StartsFile(std::string_view bytes) {
  for (const std::string_view signature : {"RIFF"sv, "RF64"sv, "FORM"sv, "OggS"sv, "fLaC"sv,
                                           "#!AMR"sv, kEbmlSignature, kAsfSignature}) {
    if (bytes.starts_with(signature)) return true;
  }
  return bytes.starts_with(kCafSignature) || HasAt(bytes, 4, "ftyp");
}

// Whether the bytes after a recording's stated end are known not to be more of its samples.
bool EndsSamples(std::string_view rest) {
  return rest.size() < kWavChunkHeaderBytes || StartsFile(rest) || rest.starts_with("TAG") ||
         rest.starts_with("ID3") || rest.starts_with("APETAGEX");
}

// For a recording that does not say where it ends: cuts `bytes` where another starts after `from`.
// Each signature is too long to occur in audio by chance.
std::string_view UpToNextFile(std::string_view bytes, size_t from) {
  // With how far into its file each lies.
  constexpr std::pair<std::string_view, size_t> kSignatures[] = {{"OggS\0\2\0\0\0\0\0\0\0\0"sv, 0},
                                                                 {"fLaC\0\0\0\x22"sv, 0},
                                                                 {"#!AMR\n", 0},
                                                                 {"#!AMR-WB\n", 0},
                                                                 {kAsfSignature, 0},
                                                                 {kCafSignature, 0},
                                                                 {"WAVEfmt ", 8}};
  for (const auto& [signature, offset] : kSignatures) {
    const size_t found = bytes.find(signature, from + offset + 1);
    if (found != bytes.npos) bytes = bytes.substr(0, found - offset);
  }
  return bytes;
}

std::string CutShort(uint64_t present, uint64_t stated) {
  return absl::StrCat("it is cut short: only ", present * 100 / stated,
                      "% of the length in its header is there");
}

std::string UnheardTracks(int tracks) {
  return tracks < 2 ? "" : absl::StrCat("it has ", tracks, " sound tracks, and only one was heard");
}

bool StartsOggSound(std::string_view first_page) {
  const size_t body = kOggHeaderBytes + static_cast<uint8_t>(first_page[kOggHeaderBytes - 1]);
  return std::ranges::any_of(std::array{"OpusHead", "\1vorbis", "Speex   ", "\177FLAC"},
                             [&](const char* codec) { return HasAt(first_page, body, codec); });
}

// One link of a chain.
FilePart OggPart(std::string_view bytes) {
  constexpr int kLastPage = 4;
  FilePart part{.kind = IsOpusContainer(bytes) ? PartKind::kOggOpus : PartKind::kSoundFile,
                .demuxer = "ogg"};
  // The next page number of each stream that has not ended.
  std::map<uint64_t, uint64_t> expected;
  bool began = false;
  bool skipped = false;
  int damaged = 0;
  int tracks = 0;
  size_t at = 0;
  while (at < bytes.size() && !(began && expected.empty())) {
    const std::string_view page = bytes.substr(at, OggPageBytes(bytes.substr(at)));
    if (!page.starts_with("OggS") || !HasRightChecksum(page)) {
      at = std::min(bytes.find("OggS", at + 1), bytes.size());
      skipped = true;
      continue;
    }
    const bool first = (page[5] & kOggFirstPage) != 0;
    if (first && began) break;
    began = !first;
    if (first && StartsOggSound(page)) ++tracks;
    const uint64_t serial = LittleEndian(page.substr(14, 4));
    const uint64_t number = LittleEndian(page.substr(18, 4));
    // A stream that was joined midway leaves out the pages after its header.
    const bool missing = expected[serial] > 2 && number > expected[serial];
    if (std::exchange(skipped, false) || missing) ++damaged;
    expected[serial] = number + 1;
    if ((page[5] & kLastPage) != 0) expected.erase(serial);
    at += page.size();
  }
  part.bytes = bytes.substr(0, at);
  if (damaged > 0) {
    part.fault = absl::StrCat("it is damaged in ", damaged, damaged == 1 ? " place" : " places",
                              ", and the audio there is lost");
  } else if (skipped) {
    part.fault = "it is cut short, or its last page is damaged";
  } else if (!expected.empty()) {
    part.fault = "it has no last page, so it may be cut short";
  } else {
    part.fault = UnheardTracks(tracks);
  }
  return part;
}

void PutLittleEndian(std::string& bytes, size_t at, size_t size, uint64_t value) {
  for (size_t i = 0; i < size; ++i) bytes[at + i] = static_cast<char>(value >> (8 * i));
}

// Where the chunks end that follow the samples. Empty if more samples follow.
std::optional<size_t> EndOfWav(std::string_view bytes, size_t at) {
  const auto ends_samples = [&](size_t from) {
    const std::string_view rest = bytes.substr(std::min(from, bytes.size()));
    return EndsSamples(rest) || IsWavChunk(rest);
  };
  // Not every writer pads a chunk of odd size.
  if (at % 2 == 1 && !ends_samples(at)) ++at;
  if (!ends_samples(at)) return std::nullopt;
  while (at < bytes.size() && IsWavChunk(bytes.substr(at)) && !StartsFile(bytes.substr(at))) {
    const uint64_t size = LittleEndian(bytes.substr(at + 4, 4));
    at += kWavChunkHeaderBytes + size + size % 2;
  }
  return std::min(at, bytes.size());
}

FilePart WavPart(std::string_view bytes) {
  // RF64 keeps the sizes of the file and of its samples in its first chunk.
  constexpr size_t kLongFileSize = 20;
  constexpr size_t kLongDataSize = 28;
  FilePart part{.bytes = bytes, .demuxer = "wav"};
  size_t at = 12;
  while (at + kWavChunkHeaderBytes <= bytes.size() && !HasAt(bytes, at, "data")) {
    const uint64_t size = LittleEndian(bytes.substr(at + 4, 4));
    at += kWavChunkHeaderBytes + size + size % 2;
  }
  const size_t start = at + kWavChunkHeaderBytes;
  if (start > bytes.size()) return part;
  const bool long_sizes = HasAt(bytes, 12, "ds64") && at >= kLongDataSize + 8;
  const uint64_t stated =
      LittleEndian(long_sizes ? bytes.substr(kLongDataSize, 8) : bytes.substr(at + 4, 4));
  if (stated <= bytes.size() - start) {
    if (const std::optional<size_t> end = EndOfWav(bytes, start + stated)) {
      part.bytes = bytes.substr(0, *end);
      return part;
    }
  }
  part.bytes = UpToNextFile(bytes, start - 1);
  const size_t present = part.bytes.size() - start;
  if (stated > present && !IsPlaceholderLength(stated)) part.fault = CutShort(present, stated);
  if (stated >= present) return part;
  part.mended_header = bytes.substr(0, start);
  if (long_sizes) {
    PutLittleEndian(part.mended_header, kLongFileSize, 8, part.bytes.size() - 8);
    PutLittleEndian(part.mended_header, kLongDataSize, 8, present);
  } else {
    // libsndfile reads a WAV with these two sizes to its end, even past 4 GiB.
    PutLittleEndian(part.mended_header, 4, 4, 8);
    PutLittleEndian(part.mended_header, at + 4, 4, 0);
  }
  return part;
}

void PutBigEndian(std::string& bytes, size_t at, uint32_t value) {
  for (size_t i = 0; i < 4; ++i) bytes[at + i] = static_cast<char>(value >> (24 - 8 * i));
}

// It differs from a WAV's chunk only in the order of its size's bytes.
bool IsAiffChunk(std::string_view start) {
  std::string header(start.substr(0, kWavChunkHeaderBytes));
  if (header.size() == kWavChunkHeaderBytes) std::reverse(header.begin() + 4, header.end());
  return IsWavChunk(header);
}

FilePart AiffPart(std::string_view bytes) {
  constexpr size_t kFirstChunk = 12;
  FilePart part{.bytes = bytes, .demuxer = "aiff"};
  const uint64_t stated = 8 + ebml::Unsigned(bytes.substr(4, 4));
  if (stated > bytes.size() + 1 && !IsPlaceholderLength(stated)) {
    part.fault = CutShort(bytes.size(), stated);
  }
  if (stated >= bytes.size()) return part;
  const std::string_view next = bytes.substr(stated + stated % 2);
  if (IsAiffChunk(next) && !StartsFile(next)) return part;
  // Not every writer pads a chunk of odd size, or counts the padding.
  for (const size_t end : {stated, stated + stated % 2}) {
    if (end > kFirstChunk && EndsSamples(bytes.substr(end))) {
      part.bytes = bytes.substr(0, end);
      return part;
    }
  }
  size_t at = kFirstChunk;
  const auto chunk_end = [&] { return at + 8 + ebml::Unsigned(bytes.substr(at + 4, 4)); };
  while (at + 8 <= bytes.size() && !HasAt(bytes, at, "SSND")) at = chunk_end() + chunk_end() % 2;
  // The header is out of date if the samples are its last chunk.
  if (at + 8 > stated || chunk_end() + 1 < stated || chunk_end() > stated) return part;
  part.bytes = UpToNextFile(bytes, stated - 1);
  const uint64_t size = std::min<uint64_t>(part.bytes.size(), UINT32_MAX);
  part.mended_header = bytes.substr(0, at + 8);
  PutBigEndian(part.mended_header, 4, size - 8);
  PutBigEndian(part.mended_header, at + 4, size - at - 8);
  return part;
}

// MP4, M4A, QuickTime and 3GP.
FilePart Mp4Part(std::string_view bytes) {
  constexpr size_t kLongBoxHeaderBytes = 16;
  for (const std::string_view picture : {"heic", "heix", "mif1", "avif", "crx "}) {
    if (HasAt(bytes, 8, picture)) return {.kind = PartKind::kNotAudio, .bytes = bytes};
  }
  FilePart part{.kind = PartKind::kFfmpeg, .bytes = bytes, .demuxer = "mov"};
  bool indexed = false;
  bool has_data = false;
  for (size_t at = 0; at + 8 <= bytes.size();) {
    const std::string_view box = bytes.substr(at);
    if (at > 0 && HasAt(box, 4, "ftyp")) {
      part.bytes = bytes.substr(0, at);
      break;
    }
    uint64_t size = ebml::Unsigned(box.substr(0, 4));
    if (size == 1 && box.size() >= kLongBoxHeaderBytes) size = ebml::Unsigned(box.substr(8, 8));
    if (size > box.size()) {
      if (HasAt(box, 4, "mdat")) {
        part.fault = CutShort(box.size(), size);
      } else if (indexed && has_data) {
        part.bytes = bytes.substr(0, at);
      }
      break;
    }
    has_data = has_data || HasAt(box, 4, "mdat");
    indexed = indexed || HasAt(box, 4, "moov");
    if (size < 8) break;
    at += size;
  }
  if (!indexed) {
    part.fault = "it is cut short or was never finished: the index of its audio is missing";
  }
  return part;
}

FilePart MatroskaPart(std::string_view bytes) {
  FilePart part{.bytes = bytes, .demuxer = "matroska"};
  bool has_track = false;
  bool has_opus = false;
  int sound_tracks = 0;
  size_t stated = bytes.size();
  while (const std::optional<ebml::Element> element = ebml::ReadElement(bytes)) {
    if (element->id == 0 || element->id == ebml::kCluster) break;
    bytes.remove_prefix(element->header_bytes);
    if (element->id == ebml::kSegment && element->body_bytes < bytes.size()) {
      stated = part.bytes.size() - bytes.size() + element->body_bytes;
    }
    if (element->id == ebml::kSegment || element->id == ebml::kTracks) continue;
    const std::string_view body = bytes.substr(0, element->body_bytes);
    bytes.remove_prefix(body.size());
    if (element->id == ebml::kTrackEntry) {
      has_track = true;
      const std::string_view codec = ebml::Child(body, ebml::kCodecId);
      has_opus = has_opus || codec.starts_with("A_OPUS");
      if (codec.starts_with("A_")) ++sound_tracks;
    } else if (element->id == ebml::kInfo) {
      // It counts from the start of 2001, and a writer with no clock leaves it 0.
      if (const int64_t date = ebml::Signed(ebml::Child(body, ebml::kDateUtc)); date > 0) {
        part.recorded =
            absl::FromCivil(absl::CivilYear(2001), absl::UTCTimeZone()) + absl::Nanoseconds(date);
      }
    }
  }
  // The daemon names the fault of a header that cannot be read.
  part.kind = has_opus || !has_track ? PartKind::kWebmOpus : PartKind::kFfmpeg;
  if (has_opus) part.fault = UnheardTracks(sound_tracks);
  // Joined WebMs with Opus stay together, since the daemon plays them in turn.
  if (part.kind == PartKind::kFfmpeg && StartsFile(part.bytes.substr(stated))) {
    part.bytes = part.bytes.substr(0, stated);
  }
  return part;
}

// Only these containers reach FFmpeg. Each holds its own audio, and is no list of other files.
std::string_view OtherDemuxer(std::string_view bytes) {
  const auto has_packets = [&](size_t first, size_t step) {
    return std::ranges::all_of(std::array{0, 1, 2, 3, 4, 5, 6, 7},
                               [&](size_t i) { return HasAt(bytes, first + i * step, "G"); });
  };
  if (bytes.starts_with("RIFF") && HasAt(bytes, 8, "AVI ")) return "avi";
  if (bytes.starts_with("FLV\1")) return "flv";
  if (bytes.starts_with("\0\0\1\xBA"sv)) return "mpeg";
  if (has_packets(0, 188) || has_packets(4, 192)) return "mpegts";
  return "";
}

FilePart FirstPart(std::string_view file) {
  const std::string_view bytes = AfterTags(file);
  if (bytes.starts_with("OggS")) return OggPart(bytes);
  if (bytes.starts_with(kEbmlSignature)) return MatroskaPart(bytes);
  if ((bytes.starts_with("RIFF") || bytes.starts_with("RF64")) && HasAt(bytes, 8, "WAVE")) {
    return WavPart(bytes);
  }
  if (bytes.starts_with("FORM") && HasAt(bytes, 8, "AIF")) return AiffPart(bytes);
  if (bytes.starts_with("caff")) return {.bytes = UpToNextFile(bytes, 0), .demuxer = "caf"};
  if (bytes.starts_with(kAsfSignature)) {
    return {.kind = PartKind::kFfmpeg, .bytes = UpToNextFile(bytes, 0), .demuxer = "asf"};
  }
  if (bytes.starts_with("fLaC")) return {.bytes = UpToNextFile(bytes, 0)};
  for (const std::string_view box : {"ftyp", "moov", "mdat", "wide"}) {
    if (HasAt(bytes, 4, box) && bytes[0] == '\0') return Mp4Part(bytes);
  }
  if (const std::string_view demuxer = OtherDemuxer(bytes); !demuxer.empty()) {
    return {.kind = PartKind::kFfmpeg, .bytes = bytes, .demuxer = demuxer};
  }
  // AAC's frames are those of MP3's unused layer.
  const bool aac = HasFrameSync(bytes) && (bytes[1] & 0xF6) == 0xF0;
  if (aac || bytes.starts_with("#!AMR")) {
    return {
        .kind = PartKind::kFfmpeg, .bytes = UpToNextFile(bytes, 0), .demuxer = aac ? "aac" : "amr"};
  }
  if (HasFrameSync(bytes) || bytes.size() < file.size()) {
    return {.kind = PartKind::kMp3, .bytes = UpToNextFile(file, file.size() - bytes.size())};
  }
  // An ID3v1 tag, which ends the recording before.
  if (bytes.starts_with("TAG")) return {.kind = PartKind::kNotAudio, .bytes = bytes.substr(0, 128)};
  return {.bytes = bytes.starts_with("APETAGEX") ? UpToNextFile(bytes, 0) : bytes};
}

}  // namespace

FilePart TakePart(std::string_view& file) {
  FilePart part = FirstPart(file);
  file.remove_prefix(part.bytes.data() + part.bytes.size() - file.data());
  return part;
}

bool IsOpusContainer(std::string_view start) {
  return start.starts_with(kEbmlSignature) ||
         (start.starts_with("OggS") &&
          absl::StrContains(start.substr(0, kSignatureBytes), "OpusHead"));
}

bool HasFrameSync(std::string_view start) {
  return start.size() >= 2 && start[0] == '\xFF' && start[1] != '\xFF' && (start[1] & 0xE0) == 0xE0;
}

bool IsTagOrPadding(std::string_view bytes) {
  bytes = AfterTags(bytes);
  return bytes.starts_with("TAG") || bytes.starts_with("APETAGEX") ||
         bytes.starts_with("LYRICSBEGIN") || bytes.find_first_not_of('\0') == bytes.npos;
}

bool IsWavChunk(std::string_view start) {
  if (start.size() < kWavChunkHeaderBytes) return false;
  for (const std::string_view name : {"LIST", "RIFF", "RF64"}) {
    if (start.starts_with(name)) return true;
  }
  // Samples seldom spell a name and then a size under 16 MiB.
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == ' ' || c == '_'; };
  return std::ranges::all_of(start.substr(0, 4), in_name) && start[7] == '\0';
}

bool IsPlaceholderLength(uint64_t bytes) {
  return (bytes >= 0x7F000000 && bytes <= 0x80010000) || bytes >> 16 == 0xFFFF || bytes >> 62 != 0;
}

size_t OggPageBytes(std::string_view bytes) {
  if (bytes.size() < kOggHeaderBytes) return 0;
  const size_t segments = static_cast<uint8_t>(bytes[kOggHeaderBytes - 1]);
  size_t size = kOggHeaderBytes + segments;
  for (const char segment : bytes.substr(kOggHeaderBytes, segments)) {
    size += static_cast<uint8_t>(segment);
  }
  return size <= bytes.size() ? size : 0;
}

bool HasRightChecksum(std::string_view page) {
  std::string copy(page);
  ogg_page whole{.header = reinterpret_cast<unsigned char*>(copy.data()),
                 .header_len = std::ssize(copy)};
  ogg_page_checksum_set(&whole);
  return copy == page;
}

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i > 0; --i) value = value << 8 | static_cast<uint8_t>(bytes[i - 1]);
  return value;
}

}  // namespace earwitness
