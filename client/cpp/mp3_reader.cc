// libsndfile reads MP3 with the same decoder, but stops at the length that the first frame states
// or suggests. That loses the rest of joined files, and of most that have a variable bit rate and
// no header.

#include <mpg123.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

class Mp3File final : public SampleReader {
 public:
  static absl::StatusOr<std::unique_ptr<Mp3File>> Open(std::string_view bytes) {
    auto self = std::make_unique<Mp3File>();
    self->bytes_ = bytes;
    mpg123_handle* const handle = self->handle_.get();
    if (handle == nullptr) return absl::InternalError("cannot start the MP3 decoder");
    mpg123_param(handle, MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    mpg123_param(handle, MPG123_ADD_FLAGS,
                 MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_QUIET | MPG123_SKIP_ID3V2, 0);
    mpg123_reader64(handle, ReadBytes, Seek, nullptr);
    if (mpg123_open_handle(handle, self.get()) != MPG123_OK || !self->TakeFormat()) {
      return NotAudio();
    }
    // However long a damaged stretch is, what follows it is heard.
    mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0);
    long delay = -1;
    mpg123_getstate(handle, MPG123_ENC_DELAY, &delay, nullptr);
    // Only an encoder's own header gives the delay, and a length that is no guess.
    if (delay >= 0) self->stated_ = self->Length();
    return self;
  }

  // As the first frame states or suggests it, until `Scan`.
  absl::Duration Length() const {
    return absl::Seconds(std::max<int64_t>(mpg123_length64(handle_.get()), 0)) / rate_hz_;
  }
  void Scan() { mpg123_scan(handle_.get()); }

  absl::StatusOr<Samples> Read() override {
    Samples block{rate_hz_, channels_};
    while (!ended_ && std::ssize(block.interleaved) < rate_hz_ * channels_ / 2) {
      unsigned char* audio = nullptr;
      size_t size = 0;
      const int code = mpg123_decode_frame64(handle_.get(), nullptr, &audio, &size);
      if (code == MPG123_OK) {
        PassFrame();
        const auto* samples = reinterpret_cast<const float*>(audio);
        const size_t count = size / sizeof(float);
        block.interleaved.insert(block.interleaved.end(), samples, samples + count);
        decoded_ += absl::Seconds(count / channels_) / rate_hz_;
      } else if (code == MPG123_NEW_FORMAT && TakeFormat()) {
        if (!block.interleaved.empty()) break;
        block = {rate_hz_, channels_};
      } else {
        End();
      }
    }
    return block;
  }

 private:
  bool TakeFormat() {
    long rate_hz = 0;
    int encoding = 0;
    const int code = mpg123_getformat(handle_.get(), &rate_hz, &channels_, &encoding);
    rate_hz_ = static_cast<int>(rate_hz);
    return code == MPG123_OK && encoding == MPG123_ENC_FLOAT_32;
  }

  // Looks at what the decoder skipped to reach this frame.
  void PassFrame() {
    const size_t start = std::min<size_t>(mpg123_framepos64(handle_.get()), bytes_.size());
    if (end_ > 0 && start > end_ && !IsTagOrPadding(bytes_.substr(end_, start - end_))) {
      Report(absl::StrCat("it is damaged after ", Heard(), ", and the audio there is lost"));
    }
    mpg123_frameinfo frame{};
    mpg123_info(handle_.get(), &frame);
    end_ = std::min(start + frame.framesize, bytes_.size());
  }

  void End() {
    // More than a frame, since encoders differ on whether their own header counts.
    constexpr absl::Duration kSlack = absl::Milliseconds(150);
    ended_ = true;
    const std::string_view rest = bytes_.substr(end_);
    if (HasFrameSync(rest) || decoded_ + kSlack < stated_) {
      Report(absl::StrCat("it is cut short after ", Heard()));
    } else if (!IsTagOrPadding(rest)) {
      Report(absl::StrCat("its last ", rest.size(), " bytes are not MP3, and were left out"));
    }
  }

  std::string Heard() const {
    return absl::FormatDuration(absl::Trunc(decoded_, absl::Milliseconds(100)));
  }

  static int ReadBytes(void* self, void* into, size_t count, size_t* got) {
    Mp3File& file = *static_cast<Mp3File*>(self);
    *got = file.bytes_.copy(static_cast<char*>(into), count, file.position_);
    file.position_ += static_cast<int64_t>(*got);
    return 0;
  }
  static int64_t Seek(void* self, int64_t offset, int whence) {
    Mp3File& file = *static_cast<Mp3File*>(self);
    if (whence == SEEK_CUR) offset += file.position_;
    if (whence == SEEK_END) offset += std::ssize(file.bytes_);
    return offset < 0 ? -1 : file.position_ = std::min(offset, std::ssize(file.bytes_));
  }

  std::string_view bytes_;
  int64_t position_ = 0;
  // Of the last frame decoded.
  size_t end_ = 0;
  int rate_hz_ = 0;
  int channels_ = 0;
  absl::Duration stated_;
  absl::Duration decoded_;
  bool ended_ = false;
  const std::unique_ptr<mpg123_handle, decltype(&mpg123_delete)> handle_{
      mpg123_new(nullptr, nullptr), mpg123_delete};
};

}  // namespace

absl::StatusOr<OpenedPart> OpenWithMpg123(const FilePart& part) {
  // A scan changes how a file that is cut short is trimmed, so it has a decoder of its own.
  ASSIGN_OR_RETURN(const auto scanned, Mp3File::Open(part.bytes));
  OpenedPart opened{.header_duration = scanned->Length()};
  scanned->Scan();
  opened.duration = scanned->Length();
  ASSIGN_OR_RETURN(opened.reader, Mp3File::Open(part.bytes));
  return opened;
}

}  // namespace earwitness
