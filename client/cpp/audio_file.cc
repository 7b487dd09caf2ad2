#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/audio_format.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/container_splitter.h"
#include "client/cpp/digest.h"
#include "client/cpp/file_bytes.h"
#include "client/cpp/opus_encoder.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kBlockBytes = 32 << 10;
constexpr std::string_view kConvert =
    "convert it to WAV, FLAC, MP3 or Ogg, as with `ffmpeg -i INPUT output.opus`";

// Skips the ID3 tag that may come before MP3 or AAC.
std::string_view AfterTag(std::string_view bytes) {
  constexpr size_t kTagHeaderBytes = 10;
  if (!bytes.starts_with("ID3") || bytes.size() < kTagHeaderBytes) return bytes;
  size_t size = 0;
  for (const char byte : bytes.substr(6, 4)) size = size << 7 | (byte & 0x7F);
  return bytes.substr(std::min(bytes.size(), kTagHeaderBytes + size));
}

// Names the common formats that cannot be read.
absl::Status RefuseByName(std::string_view bytes) {
  if (bytes.empty()) return absl::InvalidArgumentError("it is empty");
  bytes = AfterTag(bytes);
  if (bytes.size() < 8) return absl::OkStatus();
  const bool adts =
      static_cast<uint8_t>(bytes[0]) == 0xFF && (static_cast<uint8_t>(bytes[1]) & 0xF6) == 0xF0;
  const bool matroska_aac =
      bytes.starts_with("\x1A\x45\xDF\xA3") && absl::StrContains(bytes.substr(0, 8192), "A_AAC");
  std::string_view name;
  if (adts || matroska_aac || bytes.starts_with("ADIF")) name = "AAC";
  if (bytes.substr(4, 4) == "ftyp") name = "MP4 or M4A (usually AAC)";
  if (bytes.starts_with("#!AMR")) name = "AMR";
  if (bytes.starts_with("\x30\x26\xB2\x75")) name = "WMA";
  if (name.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name, " is not supported; ", kConvert));
}

// libsndfile over bytes in memory, which must outlive it.
class SoundFile {
 public:
  static absl::StatusOr<std::unique_ptr<SoundFile>> Open(std::string_view bytes) {
    static SF_VIRTUAL_IO io = {
        .get_filelen = Length, .seek = Seek, .read = ReadBytes, .write = nullptr, .tell = Tell};
    auto self = std::make_unique<SoundFile>();
    self->bytes_ = bytes;
    self->file_.reset(sf_open_virtual(&io, SFM_READ, &self->info_, self.get()));
    if (self->file_ != nullptr) return self;
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) {
      return absl::InvalidArgumentError(
          absl::StrCat("it is not audio in a known format; ", kConvert));
    }
    return absl::InvalidArgumentError(absl::StrCat("cannot decode it: ", sf_strerror(nullptr)));
  }

  const SF_INFO& info() const { return info_; }

  // Up to a second; empty at the end.
  absl::StatusOr<std::vector<float>> Read() {
    constexpr int kMaxFrames = 48000;
    const sf_count_t wanted = std::min(info_.samplerate, kMaxFrames);
    std::vector<float> samples(wanted * info_.channels);
    const sf_count_t frames = sf_readf_float(file_.get(), samples.data(), wanted);
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR) {
      return absl::InvalidArgumentError(
          absl::StrCat("it is damaged or cut short: ", sf_strerror(file_.get())));
    }
    samples.resize(frames * info_.channels);
    return samples;
  }

 private:
  static SoundFile& Self(void* self) { return *static_cast<SoundFile*>(self); }
  static sf_count_t Length(void* self) { return std::ssize(Self(self).bytes_); }
  static sf_count_t Tell(void* self) { return Self(self).position_; }
  static sf_count_t Seek(sf_count_t offset, int whence, void* self) {
    if (whence == SEEK_CUR) offset += Tell(self);
    if (whence == SEEK_END) offset += Length(self);
    return offset < 0 ? -1 : Self(self).position_ = offset;
  }
  static sf_count_t ReadBytes(void* into, sf_count_t count, void* self) {
    if (Tell(self) >= Length(self)) return 0;
    count = static_cast<sf_count_t>(
        Self(self).bytes_.copy(static_cast<char*>(into), count, Tell(self)));
    Self(self).position_ += count;
    return count;
  }

  std::string_view bytes_;
  sf_count_t position_ = 0;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_{nullptr, sf_close};
};

class UnchangedFileSource final : public AudioSource {
 public:
  explicit UnchangedFileSource(FileBytes bytes) : bytes_(std::move(bytes)), rest_(bytes_.view()) {}

  absl::StatusOr<std::string> Read() override {
    std::string block(rest_.substr(0, kBlockBytes));
    rest_.remove_prefix(block.size());
    return block;
  }

 private:
  const FileBytes bytes_;
  std::string_view rest_;
};

class EncodedSource final : public AudioSource {
 public:
  EncodedSource(FileBytes bytes, std::unique_ptr<SoundFile> file,
                std::unique_ptr<OggOpusEncoder> encoder)
      : bytes_(std::move(bytes)), file_(std::move(file)), encoder_(std::move(encoder)) {}

  absl::StatusOr<std::string> Read() override {
    while (!ended_) {
      ASSIGN_OR_RETURN(const std::vector<float> samples, file_->Read());
      ended_ = samples.empty();
      ASSIGN_OR_RETURN(std::string pages, ended_ ? encoder_->Finish() : encoder_->Push(samples));
      if (!pages.empty()) return pages;
    }
    return "";
  }

 private:
  const FileBytes bytes_;
  const std::unique_ptr<SoundFile> file_;
  const std::unique_ptr<OggOpusEncoder> encoder_;
  bool ended_ = false;
};

absl::StatusOr<AudioFile> Open(const FileBytes& bytes) {
  const std::string_view view = bytes.view();
  RETURN_IF_ERROR(RefuseByName(view));
  if (IsOpusContainer(view)) {
    ContainerSplitter splitter;
    for (size_t at = 0; at < view.size(); at += kBlockBytes) {
      splitter.Push(view.substr(at, kBlockBytes));
    }
    return AudioFile{std::make_unique<UnchangedFileSource>(bytes), Digest(view),
                     splitter.duration()};
  }
  ASSIGN_OR_RETURN(auto file, SoundFile::Open(view));
  const SF_INFO info = file->info();
  if (info.frames == 0) return absl::InvalidArgumentError("it holds no samples");
  ASSIGN_OR_RETURN(auto encoder, OggOpusEncoder::Create(info.samplerate, info.channels));
  return AudioFile{std::make_unique<EncodedSource>(bytes, std::move(file), std::move(encoder)),
                   Digest(view),
                   absl::Seconds(info.frames == SF_COUNT_MAX ? 0 : info.frames) / info.samplerate};
}

absl::Status InFile(const std::string& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(DisplayName(path), ": ", status.message())};
}

}  // namespace

bool IsOpusContainer(std::string_view start) {
  return start.starts_with("\x1A\x45\xDF\xA3") ||
         (start.starts_with("OggS") &&
          absl::StrContains(start.substr(0, kSignatureBytes), "OpusHead"));
}

absl::StatusOr<AudioFile> OpenAudioBytes(std::string bytes) {
  return Open(FileBytes(std::move(bytes)));
}

absl::StatusOr<AudioFile> OpenAudioFile(const std::string& path) {
  ASSIGN_OR_RETURN(const FileBytes bytes, FileBytes::Open(path));
  absl::StatusOr<AudioFile> file = Open(bytes);
  if (!file.ok()) return InFile(path, file.status());
  return file;
}

absl::StatusOr<Clip> ReadClip(const std::string& path) {
  ASSIGN_OR_RETURN(AudioFile file, OpenAudioFile(path));
  Clip clip{.digest = std::move(file.digest)};
  clip.audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  std::string& data = *clip.audio.mutable_content()->mutable_data();
  while (data.size() <= kMaxClipBytes) {
    const absl::StatusOr<std::string> block = file.source->Read();
    if (!block.ok()) return InFile(path, block.status());
    if (block->empty()) return clip;
    data += *block;
  }
  return InFile(path, absl::InvalidArgumentError(
                          "a clip may hold 4 MB of Opus, about ten minutes; cut it, or stream it "
                          "with `earwitness ingest`"));
}

absl::StatusOr<Samples> DecodeAudio(std::string_view bytes) {
  RETURN_IF_ERROR(RefuseByName(bytes));
  ASSIGN_OR_RETURN(const auto file, SoundFile::Open(bytes));
  Samples all{file->info().samplerate, file->info().channels};
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<float> samples, file->Read());
    if (samples.empty()) return all;
    all.interleaved.insert(all.interleaved.end(), samples.begin(), samples.end());
  }
}

}  // namespace earwitness
