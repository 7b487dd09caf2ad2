#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/audio_format.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/container_splitter.h"
#include "client/cpp/digest.h"
#include "client/cpp/file_bytes.h"
#include "client/cpp/opus_encoder.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kBlockBytes = 32 << 10;
// Too few, after a recording, to have held a word.
constexpr size_t kFewBytes = 256;
constexpr std::string_view kNotAudioMark = "earwitness/not-audio";

class UnchangedPartSource final : public AudioSource {
 public:
  explicit UnchangedPartSource(const FilePart& part) : rest_(part.bytes), fault_(part.fault) {}

  absl::StatusOr<std::string> Read() override {
    std::string block(rest_.substr(0, kBlockBytes));
    rest_.remove_prefix(block.size());
    return block;
  }
  std::vector<std::string> Notices() const override {
    return std::vector<std::string>(fault_.empty() ? 0 : 1, fault_);
  }

 private:
  std::string_view rest_;
  const std::string fault_;
};

class EncodedSource final : public AudioSource {
 public:
  explicit EncodedSource(std::unique_ptr<SampleReader> reader) : reader_(std::move(reader)) {}

  absl::StatusOr<std::string> Read() override {
    std::string pages;
    while (!ended_ && pages.empty()) {
      ASSIGN_OR_RETURN(const Samples block, reader_->Read());
      ended_ = block.interleaved.empty();
      const std::pair format(block.sample_rate_hz, block.channels);
      if (encoder_ != nullptr && (ended_ || format != format_)) {
        ASSIGN_OR_RETURN(pages, std::exchange(encoder_, nullptr)->Finish());
      }
      if (ended_) break;
      if (encoder_ == nullptr) {
        format_ = format;
        ASSIGN_OR_RETURN(encoder_, OggOpusEncoder::Create(format.first, format.second));
      }
      ASSIGN_OR_RETURN(const std::string more, encoder_->Push(block.interleaved));
      pages += more;
    }
    return pages;
  }
  std::vector<std::string> Notices() const override {
    return std::vector<std::string>(reader_->fault().empty() ? 0 : 1, reader_->fault());
  }

 private:
  const std::unique_ptr<SampleReader> reader_;
  std::unique_ptr<OggOpusEncoder> encoder_;
  // The encoder's rate and channels.
  std::pair<int, int> format_;
  bool ended_ = false;
};

// Plays a file's parts in turn.
class JoinedSource final : public AudioSource {
 public:
  explicit JoinedSource(FileBytes bytes) : bytes_(std::move(bytes)) {}

  void Add(std::unique_ptr<AudioSource> part) { parts_.push_back(std::move(part)); }
  void Report(std::string notice) { notices_.push_back(std::move(notice)); }

  absl::StatusOr<std::string> Read() override {
    while (!parts_.empty()) {
      ASSIGN_OR_RETURN(std::string bytes, parts_.front()->Read());
      if (!bytes.empty()) return bytes;
      for (std::string& notice : parts_.front()->Notices()) Report(std::move(notice));
      parts_.pop_front();
    }
    return "";
  }

  std::vector<std::string> Notices() const override {
    std::vector<std::string> all = notices_;
    for (const auto& part : parts_) {
      for (std::string& notice : part->Notices()) all.push_back(std::move(notice));
    }
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  // The parts point into these.
  const FileBytes bytes_;
  std::deque<std::unique_ptr<AudioSource>> parts_;
  std::vector<std::string> notices_;
};

absl::StatusOr<OpenedPart> ChooseDecoder(const FileBytes& file, const FilePart& part) {
  switch (part.kind) {
    case FilePart::Kind::kNotAudio:
      return NotAudio();
    case FilePart::Kind::kMp3:
      return OpenWithMpg123(part);
    case FilePart::Kind::kWebmOpus:
    case FilePart::Kind::kFfmpeg:
      return OpenWithFfmpeg(file, part);
    case FilePart::Kind::kOggOpus:
    case FilePart::Kind::kSoundFile:
      break;
  }
  absl::StatusOr<OpenedPart> opened = OpenWithLibsndfile(part);
  // These containers may hold a codec that only FFmpeg knows, such as AAC or Speex.
  if (opened.ok() || part.demuxer.empty()) return opened;
  return OpenWithFfmpeg(file, part);
}

absl::StatusOr<OpenedPart> OpenDecoder(const FileBytes& file, const FilePart& part) {
  absl::StatusOr<OpenedPart> opened = ChooseDecoder(file, part);
  if (opened.ok() && opened->reader == nullptr) {
    opened = absl::InvalidArgumentError("it holds no samples");
  }
  if (opened.ok()) opened->reader->Report(part.fault);
  // A known fault says more than a decoder's complaint of it.
  if (absl::IsInvalidArgument(opened.status()) && !part.fault.empty()) {
    return absl::InvalidArgumentError(part.fault);
  }
  return opened;
}

absl::Duration ContainerDuration(std::string_view bytes) {
  ContainerSplitter splitter;
  for (size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    splitter.Push(bytes.substr(at, kBlockBytes));
  }
  return splitter.duration();
}

// Without `keep_webm`, a WebM's sound is taken out of it.
absl::StatusOr<AudioFile> Open(const FileBytes& bytes, bool keep_webm) {
  if (bytes.view().empty()) return NotAudio("it is empty");
  auto source = std::make_unique<JoinedSource>(bytes);
  AudioFile file;
  for (std::string_view rest = bytes.view(); !rest.empty();) {
    const bool first = rest.size() == bytes.view().size();
    const FilePart part = TakePart(rest);
    if (first) file.recorded = part.recorded;
    if (part.kind == FilePart::Kind::kOggOpus ||
        (part.kind == FilePart::Kind::kWebmOpus && first && keep_webm)) {
      source->Add(std::make_unique<UnchangedPartSource>(part));
      file.duration += ContainerDuration(part.bytes);
      continue;
    }
    if (!first && IsTagOrPadding(part.bytes)) continue;
    absl::StatusOr<OpenedPart> opened = OpenDecoder(bytes, part);
    if (!opened.ok() && first) return opened.status();
    if (IsNotAudio(opened.status()) && part.bytes.size() < kFewBytes) continue;
    if (!opened.ok()) {
      source->Report(absl::StrCat("a later part of ", part.bytes.size(),
                                  " bytes was left out: ", opened.status().message()));
      continue;
    }
    if (first) {
      file.recorded = opened->recorded;
      file.needs_ffmpeg = opened->needs_ffmpeg;
      file.header_duration = opened->header_duration;
    } else if (!file.header_duration) {
      file.header_duration = file.duration;
    }
    file.duration += opened->duration;
    source->Add(EncodeSamples(std::move(opened->reader)));
  }
  file.source = std::move(source);
  file.digest = Digest(bytes.view());
  return file;
}

absl::Status InFile(const std::string& path, const absl::Status& status) {
  const std::string message = absl::StrCat(DisplayName(path), ": ", status.message());
  return IsNotAudio(status) ? NotAudio(message) : absl::Status(status.code(), message);
}

}  // namespace

absl::Status NotAudio(std::string_view why) {
  absl::Status status = absl::InvalidArgumentError(why);
  status.SetPayload(kNotAudioMark, absl::Cord());
  return status;
}

bool IsNotAudio(const absl::Status& status) { return status.GetPayload(kNotAudioMark).has_value(); }

std::unique_ptr<AudioSource> EncodeSamples(std::unique_ptr<SampleReader> reader) {
  return std::make_unique<EncodedSource>(std::move(reader));
}

absl::StatusOr<AudioFile> OpenAudioBytes(std::string bytes) {
  return Open(FileBytes(std::move(bytes)), /*keep_webm=*/true);
}

absl::StatusOr<AudioFile> OpenAudioFile(const std::string& path) {
  ASSIGN_OR_RETURN(const FileBytes bytes, FileBytes::Open(path));
  absl::StatusOr<AudioFile> file = Open(bytes, /*keep_webm=*/true);
  if (!file.ok()) return InFile(path, file.status());
  return file;
}

absl::StatusOr<Clip> ReadClip(const std::string& path) {
  ASSIGN_OR_RETURN(const FileBytes bytes, FileBytes::Open(path));
  // A short video may not fit in a call, though its sound does.
  absl::StatusOr<AudioFile> file = Open(bytes, bytes.view().size() <= kMaxClipBytes);
  if (!file.ok()) return InFile(path, file.status());
  Clip clip{.digest = std::move(file->digest)};
  clip.audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  std::string& data = *clip.audio.mutable_content()->mutable_data();
  while (data.size() <= kMaxClipBytes) {
    const absl::StatusOr<std::string> block = file->source->Read();
    if (!block.ok()) return InFile(path, block.status());
    if (block->empty()) {
      clip.notices = file->source->Notices();
      return clip;
    }
    data += *block;
  }
  return InFile(path, absl::InvalidArgumentError(
                          "a clip may hold 4 MB of Opus, about ten minutes; cut it, or stream it "
                          "with `earwitness ingest`"));
}

absl::StatusOr<Samples> DecodeAudio(std::string_view bytes) {
  if (bytes.empty()) return NotAudio("it is empty");
  const FileBytes file{std::string(bytes)};
  Samples all;
  for (std::string_view rest = file.view(); !rest.empty();) {
    const absl::StatusOr<OpenedPart> opened = OpenDecoder(file, TakePart(rest));
    if (all.channels > 0 && IsNotAudio(opened.status())) continue;
    RETURN_IF_ERROR(opened.status());
    while (true) {
      ASSIGN_OR_RETURN(const Samples block, opened->reader->Read());
      if (all.channels == 0) all = {block.sample_rate_hz, block.channels};
      if (block.interleaved.empty()) break;
      if (block.sample_rate_hz != all.sample_rate_hz || block.channels != all.channels) {
        return absl::InvalidArgumentError("it joins recordings that differ in rate or channels");
      }
      all.interleaved.insert(all.interleaved.end(), block.interleaved.begin(),
                             block.interleaved.end());
    }
  }
  return all;
}

}  // namespace earwitness
