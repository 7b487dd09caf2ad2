// libFuzzer's entry to the project's own audio parsers, in the daemon and in the client. An input
// is a file, and its last byte also chooses how it is fed.

#include <ogg/ogg.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "client/cpp/audio_format.h"
#include "client/cpp/container_splitter.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/proto_time.h"
#include "server/audio/decoder.h"

namespace earwitness {
namespace {

// Keeps an input quick, though a few bytes can stand for minutes of audio.
constexpr int kMostBlocks = 40;

void Require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", rule);
  std::abort();
}

void RequireClearRefusal(const absl::Status& status) {
  // The second is that of a file which needs FFmpeg, since the fuzzer has none.
  Require(absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status),
          status.ToString().c_str());
}

// Without this, nearly every changed Ogg page would be skipped unread.
void MendChecksums(std::string& file) {
  for (size_t at = file.find("OggS"); at != file.npos; at = file.find("OggS", at + 1)) {
    ogg_page page{.header = reinterpret_cast<unsigned char*>(&file[at]),
                  .header_len = static_cast<long>(OggPageBytes(std::string_view(file).substr(at)))};
    if (page.header_len > 0) ogg_page_checksum_set(&page);
  }
}

void Decode(const v1::AudioFormat& format, const std::vector<v1::AudioChunk>& chunks) {
  const auto decoder = AudioDecoder::Create(format);
  if (!decoder.ok()) return RequireClearRefusal(decoder.status());
  int64_t end = 0;
  int blocks = 0;
  for (const v1::AudioChunk& chunk : chunks) {
    const absl::Status pushed = (*decoder)->Push(chunk);
    if (!pushed.ok()) return RequireClearRefusal(pushed);
    if (&chunk == &chunks.back()) (*decoder)->Finish();
    while (true) {
      const absl::StatusOr<std::optional<AudioBlock>> next = (*decoder)->Next();
      if (!next.ok()) return RequireClearRefusal(next.status());
      if (!*next) break;
      const AudioBlock& block = **next;
      Require(block.start >= end, "blocks never overlap");
      Require(block.samples.size() <= kTimelineRateHz, "a block is at most a second");
      Require(std::ranges::all_of(block.samples, [](float x) { return std::abs(x) <= 1; }),
              "samples are in [-1, 1]");
      end = block.start + std::ssize(block.samples);
      if (++blocks == kMostBlocks) return;
    }
  }
}

void DecodeBytes(const v1::AudioFormat& format, std::string_view bytes, size_t step) {
  std::vector<v1::AudioChunk> chunks;
  for (size_t at = 0; at < bytes.size(); at += step) {
    chunks.emplace_back().set_data(bytes.substr(at, step));
  }
  Decode(format, chunks);
}

// Each packet follows four bytes: its size, its flags, and its offset.
void DecodePackets(std::string_view bytes) {
  std::vector<v1::AudioChunk> chunks(1);
  while (bytes.size() >= 4) {
    v1::OpusPacket& packet = *chunks[0].add_packets();
    packet.set_data(bytes.substr(4, static_cast<uint8_t>(bytes[0])));
    packet.set_follows_loss((bytes[1] & 1) != 0);
    if ((bytes[1] & 2) != 0) {
      const absl::Duration unit = (bytes[1] & 4) != 0 ? absl::Hours(3) : absl::Milliseconds(1);
      *packet.mutable_offset() =
          ToProto(unit * static_cast<int16_t>(LittleEndian(bytes.substr(2, 2))));
    }
    bytes.remove_prefix(4 + packet.data().size());
  }
  v1::AudioFormat format;
  format.set_encoding(v1::AudioFormat::ENCODING_OPUS_PACKETS);
  Decode(format, chunks);
}

void FuzzDaemon(std::string_view file, int choice, size_t step) {
  v1::AudioFormat format;
  if (IsOpusContainer(file) || choice % 4 == 0) {
    format.set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  } else if (choice % 4 == 1) {
    format.set_encoding(choice % 8 == 1 ? v1::AudioFormat::ENCODING_PCM_S16LE
                                        : v1::AudioFormat::ENCODING_PCM_F32LE);
    format.set_sample_rate_hz(choice < 240 ? kTimelineRateHz : 48000);
    format.set_channels(file[0] % 40);
  } else {
    return DecodePackets(file);
  }
  DecodeBytes(format, file, step);
}

void FuzzSplitter(std::string_view file, size_t step) {
  ContainerSplitter splitter;
  std::string passed;
  for (size_t at = 0; at < file.size(); at += step) {
    for (const ContainerPiece& piece : splitter.Push(file.substr(at, step))) passed += piece.bytes;
  }
  Require(passed.append(splitter.rest()) == file, "the splitter changes no byte");
}

void FuzzParts(std::string_view file) {
  while (!file.empty()) {
    const size_t size = file.size();
    const FilePart part = TakePart(file);
    Require(file.size() < size, "each part takes some bytes");
    Require(part.mended_header.size() <= part.bytes.size(), "a header lies within its part");
    if (part.kind != FilePart::Kind::kMp3) continue;
    const absl::StatusOr<OpenedPart> opened = OpenWithMpg123(part);
    for (int i = 0; opened.ok() && i < kMostBlocks; ++i) {
      const absl::StatusOr<Samples> block = opened->reader->Read();
      Require(block.ok() && block->interleaved.size() % block->channels == 0, "frames are whole");
      if (block->interleaved.empty()) break;
    }
  }
}

void FuzzLiveWav(std::string_view file) {
  int ends[2];
  Require(pipe(ends) == 0 && write(ends[1], file.data(), file.size()) == std::ssize(file),
          "the input fits in a pipe");
  close(ends[1]);
  const auto source = OpenLiveAudio({.descriptor = ends[0]});
  absl::StatusOr<std::string> pages = "start";
  if (!source.ok()) pages = source.status();
  for (int i = 0; pages.ok() && !pages->empty() && i < kMostBlocks; ++i) pages = (*source)->Read();
  if (!pages.ok()) RequireClearRefusal(pages.status());
  close(ends[0]);
}

}  // namespace
}  // namespace earwitness

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  std::string file(reinterpret_cast<const char*>(data), size);
  const int choice = data[size - 1];
  const size_t step = 1 + choice * choice / 8;
  if (choice % 16 != 0) earwitness::MendChecksums(file);
  // A copy of the exact size lets the sanitizer see a read past the end.
  const std::vector<char> exact(file.begin(), file.end());
  const std::string_view bytes(exact.data(), exact.size());
  earwitness::FuzzDaemon(bytes, choice, step);
  earwitness::FuzzSplitter(bytes, step);
  earwitness::FuzzParts(bytes);
  if (bytes.starts_with("RIFF") || bytes.starts_with("RF64")) earwitness::FuzzLiveWav(bytes);
  return 0;
}
