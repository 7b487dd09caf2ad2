#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// libsndfile over bytes in memory, which must outlive it.
class SoundFile final : public SampleReader {
 public:
  // `header` is read in place of the first bytes.
  static absl::StatusOr<std::unique_ptr<SoundFile>> Open(std::string_view bytes,
                                                         std::string header) {
    static SF_VIRTUAL_IO io = {
        .get_filelen = Length, .seek = Seek, .read = ReadBytes, .write = nullptr, .tell = Tell};
    auto self = std::make_unique<SoundFile>();
    self->bytes_ = bytes;
    self->header_ = std::move(header);
    self->file_.reset(sf_open_virtual(&io, SFM_READ, &self->info_, self.get()));
    if (self->file_ != nullptr) return self;
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) return NotAudio();
    return absl::InvalidArgumentError(absl::StrCat("cannot decode it: ", sf_strerror(nullptr)));
  }

  bool empty() const { return info_.frames == 0; }
  // Zero if the file does not say.
  absl::Duration duration() const {
    return absl::Seconds(info_.frames == SF_COUNT_MAX ? 0 : info_.frames) / info_.samplerate;
  }

  absl::StatusOr<Samples> Read() override {
    constexpr int kMaxFrames = 48000;
    const sf_count_t wanted = std::min(info_.samplerate, kMaxFrames);
    Samples block{info_.samplerate, info_.channels, std::vector<float>(wanted * info_.channels)};
    const sf_count_t frames = sf_readf_float(file_.get(), block.interleaved.data(), wanted);
    if (sf_error(file_.get()) != SF_ERR_NO_ERROR) {
      return absl::InvalidArgumentError(
          absl::StrCat("it is damaged or cut short: ", sf_strerror(file_.get())));
    }
    block.interleaved.resize(frames * info_.channels);
    frames_read_ += frames;
    if (frames == 0 && (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC &&
        info_.frames != SF_COUNT_MAX && frames_read_ < info_.frames) {
      Report("it is cut short");
    }
    return block;
  }

 private:
  static SoundFile& Self(void* self) { return *static_cast<SoundFile*>(self); }
  static sf_count_t Length(void* self) { return std::ssize(Self(self).bytes_); }
  static sf_count_t Tell(void* self) { return Self(self).position_; }
  static sf_count_t Seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t from = whence == SEEK_CUR ? Tell(self) : whence == SEEK_END ? Length(self) : 0;
    if (offset < -from || offset > SF_COUNT_MAX - from) return -1;
    return Self(self).position_ = from + offset;
  }
  static sf_count_t ReadBytes(void* into, sf_count_t count, void* self) {
    SoundFile& file = Self(self);
    if (count <= 0 || file.position_ >= Length(self)) return 0;
    count =
        static_cast<sf_count_t>(file.bytes_.copy(static_cast<char*>(into), count, file.position_));
    if (file.position_ < std::ssize(file.header_)) {
      file.header_.copy(static_cast<char*>(into), count, file.position_);
    }
    file.position_ += count;
    return count;
  }

  std::string_view bytes_;
  std::string header_;
  sf_count_t position_ = 0;
  sf_count_t frames_read_ = 0;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_{nullptr, sf_close};
};

}  // namespace

absl::StatusOr<OpenedPart> OpenWithLibsndfile(const FilePart& part) {
  ASSIGN_OR_RETURN(auto file, SoundFile::Open(part.bytes, part.mended_header));
  if (file->empty()) return OpenedPart{};
  OpenedPart opened{.duration = file->duration()};
  opened.reader = std::move(file);
  if (opened.duration > absl::ZeroDuration()) opened.header_duration = opened.duration;
  if (!part.mended_header.empty()) {
    const auto as_stated = SoundFile::Open(part.bytes, "");
    if (as_stated.ok() && !(*as_stated)->empty()) opened.header_duration = (*as_stated)->duration();
  }
  return opened;
}

}  // namespace earwitness
