#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/audio_format.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/opus_encoder.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr uint64_t kEndless = std::numeric_limits<uint64_t>::max();
constexpr size_t kMaxWavHeaderBytes = 1 << 20;
// For the formats that must be read to their end.
constexpr size_t kMaxWholeInputBytes = 256 << 20;

// A descriptor's bytes, with a look ahead.
class Input {
 public:
  explicit Input(const LiveAudioOptions& options) : options_(options) {}

  // Waits for `size` bytes or the end, and returns all that has not been taken.
  absl::StatusOr<std::string_view> Peek(size_t size) {
    while (held_.size() < size && !ended_) {
      std::array<pollfd, 2> waits{{{.fd = options_.descriptor, .events = POLLIN},
                                   {.fd = options_.stop_descriptor, .events = POLLIN}}};
      ssize_t count = poll(waits.data(), waits.size(), -1);
      std::array<char, 16384> block{};
      if (count > 0) {
        count = waits[1].revents != 0 ? 0 : read(options_.descriptor, block.data(), block.size());
      }
      if (count < 0 && errno != EINTR && errno != EAGAIN) {
        return absl::ErrnoToStatus(errno, "cannot read the audio");
      }
      if (count > 0) held_.append(block.data(), count);
      ended_ = count == 0;
    }
    return std::string_view(held_);
  }

  std::string Take(size_t size) {
    std::string taken = held_.substr(0, size);
    held_.erase(0, size);
    return taken;
  }

  absl::Status Skip(uint64_t size) {
    while (size > 0) {
      ASSIGN_OR_RETURN(const std::string_view bytes, Peek(1));
      if (bytes.empty()) break;
      size -= Take(size).size();
    }
    return absl::OkStatus();
  }

 private:
  LiveAudioOptions options_;
  std::string held_;
  bool ended_ = false;
};

size_t SampleBytes(PcmFormat::Sample sample) {
  constexpr std::array<size_t, 5> kBytes = {1, 2, 3, 4, 4};
  return kBytes.at(static_cast<size_t>(sample));
}

float ToFloat(std::string_view bytes, PcmFormat::Sample sample) {
  auto bits = static_cast<uint32_t>(LittleEndian(bytes) << (32 - 8 * bytes.size()));
  if (sample == PcmFormat::Sample::kF32) return std::bit_cast<float>(bits);
  if (sample == PcmFormat::Sample::kU8) bits ^= 0x80000000;
  return static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31F;
}

class UnchangedLiveSource final : public AudioSource {
 public:
  explicit UnchangedLiveSource(Input input) : input_(std::move(input)) {}

  absl::StatusOr<std::string> Read() override {
    ASSIGN_OR_RETURN(const std::string_view bytes, input_.Peek(1));
    return input_.Take(bytes.size());
  }

 private:
  Input input_;
};

// Empty for a compressed WAV.
std::optional<PcmFormat> ReadFormatChunk(std::string_view chunk) {
  constexpr uint32_t kInteger = 1;
  constexpr uint32_t kFloat = 3;
  constexpr uint32_t kExtensible = 0xFFFE;
  if (chunk.size() < 16) return std::nullopt;
  uint64_t tag = LittleEndian(chunk.substr(0, 2));
  if (tag == kExtensible && chunk.size() >= 26) tag = LittleEndian(chunk.substr(24, 2));
  const uint64_t bits = LittleEndian(chunk.substr(14, 2));
  PcmFormat format{static_cast<int>(LittleEndian(chunk.substr(4, 4))),
                   static_cast<int>(LittleEndian(chunk.substr(2, 2))), PcmFormat::Sample::kF32};
  if (tag == kFloat && bits == 32) return format;
  if (tag != kInteger || bits == 0 || bits > 32 || bits % 8 != 0) return std::nullopt;
  format.sample = static_cast<PcmFormat::Sample>(bits / 8 - 1);
  return format;
}

struct WavHeader {
  std::optional<PcmFormat> format;
  size_t size = 12;
  uint64_t length = kEndless;
};

// libsndfile would stop at a live WAV's placeholder length, which a microphone reaches in hours.
absl::StatusOr<WavHeader> PeekWavHeader(Input& input) {
  WavHeader header;
  while (header.size < kMaxWavHeaderBytes) {
    ASSIGN_OR_RETURN(std::string_view bytes, input.Peek(header.size + 8));
    if (bytes.size() < header.size + 8) break;
    const std::string name(bytes.substr(header.size, 4));
    const size_t size = LittleEndian(bytes.substr(header.size + 4, 4));
    header.size += 8;
    if (name == "data") {
      if (size > 0 && !IsPlaceholderLength(size)) header.length = size;
      return header;
    }
    if (name == "fmt " && size < kMaxWavHeaderBytes) {
      ASSIGN_OR_RETURN(bytes, input.Peek(header.size + size));
      header.format = ReadFormatChunk(bytes.substr(header.size, size));
    }
    header.size += size + size % 2;
  }
  return WavHeader{};
}

absl::Status CheckPcmFormat(const PcmFormat& format) {
  return OpusPacketEncoder::Create(format.sample_rate_hz, format.channels).status();
}

// Raw PCM, or the samples of a WAV and of those that follow it.
class PcmReader final : public SampleReader {
 public:
  PcmReader(Input input, PcmFormat format, uint64_t length)
      : input_(std::move(input)), format_(format), length_(length) {}

  absl::StatusOr<Samples> Read() override {
    while (!ended_ && length_ - taken_ < FrameBytes()) RETURN_IF_ERROR(PassStatedEnd());
    Samples block{format_.sample_rate_hz, format_.channels};
    if (ended_) return block;
    ASSIGN_OR_RETURN(std::string_view bytes, input_.Peek(FrameBytes()));
    bytes = bytes.substr(0, length_ - taken_);
    const size_t sample_bytes = SampleBytes(format_.sample);
    std::vector<float>& samples = block.interleaved;
    samples.resize(bytes.size() / FrameBytes() * format_.channels);
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i] = ToFloat(bytes.substr(i * sample_bytes, sample_bytes), format_.sample);
    }
    taken_ += input_.Take(samples.size() * sample_bytes).size();
    if (samples.empty() && length_ != kEndless) {
      Report(absl::StrCat("it is cut short: only ", taken_ * 100 / length_,
                          "% of the length in its header came"));
    }
    return block;
  }

 private:
  size_t FrameBytes() const { return SampleBytes(format_.sample) * format_.channels; }

  // After it come tags, another WAV, or more samples if the header is out of date.
  absl::Status PassStatedEnd() {
    const size_t odd_bytes = length_ - taken_ + length_ % 2;
    ASSIGN_OR_RETURN(std::string_view next, input_.Peek(odd_bytes + kWavChunkHeaderBytes));
    next.remove_prefix(std::min(odd_bytes, next.size()));
    ended_ =
        next.size() < kWavChunkHeaderBytes || next.starts_with("ID3") || next.starts_with("TAG");
    length_ = kEndless;
    if (ended_ || !IsWavChunk(next)) return absl::OkStatus();
    input_.Take(odd_bytes);
    while (true) {
      ASSIGN_OR_RETURN(next, input_.Peek(kWavChunkHeaderBytes));
      ended_ = !IsWavChunk(next);
      if (ended_) return absl::OkStatus();
      if (next.starts_with("RIFF") || next.starts_with("RF64")) break;
      const uint64_t size = LittleEndian(next.substr(4, 4));
      RETURN_IF_ERROR(input_.Skip(kWavChunkHeaderBytes + size + size % 2));
    }
    ASSIGN_OR_RETURN(const WavHeader header, PeekWavHeader(input_));
    if (!header.format) return absl::InvalidArgumentError("a later WAV in the input is not PCM");
    RETURN_IF_ERROR(CheckPcmFormat(*header.format));
    input_.Take(header.size);
    format_ = *header.format;
    length_ = header.length;
    taken_ = 0;
    return absl::OkStatus();
  }

  Input input_;
  PcmFormat format_;
  // In bytes.
  uint64_t length_;
  uint64_t taken_ = 0;
  bool ended_ = false;
};

absl::StatusOr<std::unique_ptr<AudioSource>> OpenPcm(Input input, PcmFormat format,
                                                     uint64_t length) {
  RETURN_IF_ERROR(CheckPcmFormat(format));
  return EncodeSamples(std::make_unique<PcmReader>(std::move(input), format, length));
}

bool HasSignature(std::string_view start) {
  constexpr std::array<std::string_view, 8> kSignatures = {"RIFF", "RF64", "OggS", "fLaC",
                                                           "FORM", "caff", "ID3",  "#!AMR"};
  return std::ranges::any_of(kSignatures, [&](auto name) { return start.starts_with(name); }) ||
         (start.size() >= 8 && start.substr(4, 4) == "ftyp");
}

absl::Status NeedsRate() {
  return absl::InvalidArgumentError(
      "the audio has no header that says what it is; for raw PCM, state the sample rate");
}

}  // namespace

absl::StatusOr<std::unique_ptr<AudioSource>> OpenLiveAudio(const LiveAudioOptions& options) {
  Input input(options);
  ASSIGN_OR_RETURN(const std::string_view peeked, input.Peek(kSignatureBytes));
  const std::string start(peeked.substr(0, kSignatureBytes));
  if (start.empty()) return absl::InvalidArgumentError("the input ended before any audio came");
  if (IsOpusContainer(start)) return std::make_unique<UnchangedLiveSource>(std::move(input));
  if (start.starts_with("RIFF") || start.starts_with("RF64")) {
    ASSIGN_OR_RETURN(const WavHeader header, PeekWavHeader(input));
    if (header.format) {
      input.Take(header.size);
      return OpenPcm(std::move(input), *header.format, header.length);
    }
  }
  if (!HasSignature(start)) {
    if (options.raw) return OpenPcm(std::move(input), *options.raw, kEndless);
    if (!HasFrameSync(start)) return NeedsRate();
  }
  ASSIGN_OR_RETURN(const std::string_view all, input.Peek(kMaxWholeInputBytes));
  if (all.size() >= kMaxWholeInputBytes) {
    return absl::InvalidArgumentError(
        "this format cannot be heard live; send Ogg Opus, WebM, PCM in WAV, or raw PCM");
  }
  absl::StatusOr<AudioFile> file = OpenAudioBytes(input.Take(all.size()));
  if (file.ok()) return std::move(file->source);
  if (!HasSignature(start) && absl::IsInvalidArgument(file.status())) return NeedsRate();
  return absl::Status(file.status().code(), absl::StrCat("the input: ", file.status().message()));
}

}  // namespace earwitness
