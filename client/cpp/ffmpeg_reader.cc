// Runs FFmpeg's programs on the formats that no linked library reads. Its libraries would add half
// again to a package, and a file that crashes them would take the caller down too.
//
// The file is given as standard input, so FFmpeg never sees its name. The container is named, so
// FFmpeg never guesses that it is a playlist, and no network protocol is allowed.

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cpp/sample_reader.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// The rate that the daemon hears.
constexpr int kFfmpegRateHz = 16000;

// A build from a clone has its own copy in libexec/, beside bin/. Otherwise PATH is searched.
std::string FfmpegProgram(const char* name) {
  std::error_code ignored;
  const std::filesystem::path own =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "../libexec" / name;
  return own.is_absolute() && std::filesystem::exists(own, ignored) ? own.string() : name;
}

// One of FFmpeg's programs, reading one part. Destroying it ends the process.
class FfmpegProcess {
 public:
  FfmpegProcess() = default;
  FfmpegProcess(const FfmpegProcess&) = delete;
  FfmpegProcess& operator=(const FfmpegProcess&) = delete;
  ~FfmpegProcess() {
    if (pid_ > 0) kill(pid_, SIGKILL);
    Wait();
    if (output_ >= 0) close(output_);
    if (errors_ >= 0) close(errors_);
  }

  // `options` follow those that name the input.
  absl::Status Start(const char* name, const FileBytes& file, const FilePart& part,
                     const std::vector<std::string>& options) {
    const std::string demuxer(part.demuxer);
    std::vector<std::string> words = {FfmpegProgram(name),
                                      "-v",
                                      "error",
                                      "-protocol_whitelist",
                                      "file",
                                      "-format_whitelist",
                                      demuxer,
                                      "-f",
                                      demuxer,
                                      "-i",
                                      "file:/dev/stdin"};
    words.insert(words.end(), options.begin(), options.end());
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

    ASSIGN_OR_RETURN(const int input, file.OpenDescriptor(part.bytes));
    const absl::Cleanup input_closer = [input] { close(input); };
    std::array<int, 2> ends{};
    errors_ = memfd_create("errors", MFD_CLOEXEC);
    if (errors_ < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
      return absl::ErrnoToStatus(errno, "cannot start FFmpeg");
    }
    output_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_, STDERR_FILENO);
    // In a group of its own, Ctrl-C cannot end it early while its caller goes on.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t pid = 0;
    const int error =
        posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == ENOENT) {
      return absl::FailedPreconditionError(
          absl::StrCat("this format is decoded by FFmpeg, and `", name,
                       "` is not on the PATH; install it, as with `sudo apt install ffmpeg`"));
    }
    if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot start ", name));
    pid_ = pid;
    return absl::OkStatus();
  }

  // Gives fewer bytes only at the end.
  absl::StatusOr<std::string> Read(size_t size) const {
    std::string bytes(size, '\0');
    size_t filled = 0;
    while (filled < size) {
      const ssize_t count = read(output_, &bytes[filled], size - filled);
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return absl::ErrnoToStatus(errno, "cannot hear FFmpeg");
      if (count > 0) filled += count;
    }
    bytes.resize(filled);
    return bytes;
  }

  // Whether it succeeded.
  bool Wait() {
    while (pid_ > 0 && waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) continue;
    pid_ = 0;
    return wait_status_ == 0;
  }

  // Its first error, less the names and addresses that lead the line.
  std::string Complaint() const {
    std::array<char, 512> text{};
    std::string_view line(text.data(),
                          std::max<ssize_t>(pread(errors_, text.data(), text.size(), 0), 0));
    line = line.substr(0, line.find('\n'));
    while (line.starts_with('[') && line.find("] ") != line.npos) {
      line.remove_prefix(line.find("] ") + 2);
    }
    if (line.starts_with("file:/dev/stdin: ")) line.remove_prefix(line.find(' ') + 1);
    return std::string(line);
  }

  absl::Status Failure() const {
    const std::string complaint = Complaint();
    return absl::InvalidArgumentError(absl::StrCat(
        "FFmpeg cannot decode it: ", complaint.empty() ? "it was stopped, or crashed" : complaint));
  }

 private:
  pid_t pid_ = 0;
  int wait_status_ = 0;
  int output_ = -1;
  int errors_ = -1;
};

class FfmpegReader final : public SampleReader {
 public:
  FfmpegReader(FileBytes file, FilePart part, int channels, int tracks)
      : file_(std::move(file)), part_(std::move(part)), channels_(channels), tracks_(tracks) {}

  absl::StatusOr<Samples> Read() override {
    if (!std::exchange(started_, true)) {
      // The channels stay apart, since FFmpeg's own mix would let them cancel.
      RETURN_IF_ERROR(
          process_.Start("ffmpeg", file_, part_,
                         {"-nostdin", "-map", "0:a:0", "-ac", absl::StrCat(channels_), "-ar",
                          absl::StrCat(kFfmpegRateHz), "-f", "f32le", "pipe:1"}));
    }
    const size_t frame_bytes = sizeof(float) * channels_;
    ASSIGN_OR_RETURN(const std::string bytes, process_.Read(frame_bytes * kFfmpegRateHz));
    Samples block{kFfmpegRateHz, channels_,
                  std::vector<float>(bytes.size() / frame_bytes * channels_)};
    if (!block.interleaved.empty()) {
      std::memcpy(block.interleaved.data(), bytes.data(), block.interleaved.size() * sizeof(float));
      return block;
    }
    if (!process_.Wait()) return process_.Failure();
    if (const std::string complaint = process_.Complaint(); !complaint.empty()) {
      Report(absl::StrCat(
          "it is damaged or cut short, and some audio may be lost (FFmpeg says: ", complaint, ")"));
    }
    if (tracks_ > 1) {
      Report(absl::StrCat("it has ", tracks_, " sound tracks, and only the first was heard"));
    }
    return block;
  }

 private:
  const FileBytes file_;
  const FilePart part_;
  const int channels_;
  const int tracks_;
  FfmpegProcess process_;
  bool started_ = false;
};

// ffprobe's flat output, by key in lower case.
using Probe = std::map<std::string, std::string>;

absl::StatusOr<Probe> RunProbe(const FileBytes& file, const FilePart& part) {
  constexpr size_t kMostBytes = 16 << 10;
  constexpr const char* kEntries =
      "stream=channels:format=duration:format_tags=creation_time,date,"
      "com.apple.quicktime.creationdate,com.android.version";
  FfmpegProcess process;
  RETURN_IF_ERROR(process.Start(
      "ffprobe", file, part, {"-select_streams", "a", "-of", "flat", "-show_entries", kEntries}));
  ASSIGN_OR_RETURN(const std::string text, process.Read(kMostBytes));
  if (text.size() < kMostBytes && !process.Wait()) return process.Failure();
  Probe probe;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    std::pair<std::string, std::string> entry = absl::StrSplit(line, absl::MaxSplits('=', 1));
    std::erase(entry.second, '"');
    probe[absl::AsciiStrToLower(entry.first)] = std::move(entry.second);
  }
  return probe;
}

std::optional<absl::Time> TaggedTime(Probe& probe, std::string_view tag) {
  // A camera whose clock was never set counts from 1904, 1970 or 2000.
  const absl::Time earliest = absl::FromCivil(absl::CivilDay(2001, 1, 2), absl::UTCTimeZone());
  absl::Time time;
  // A tag that the file holds twice comes as a list.
  const std::string& list = probe[absl::StrCat("format.tags.", tag)];
  if (!absl::ParseTime(absl::RFC3339_full, list.substr(0, list.find(';')), &time, nullptr) ||
      time < earliest) {
    return std::nullopt;
  }
  return time;
}

std::optional<absl::Time> RecordedAt(Probe& probe, absl::Duration duration) {
  // Apple's tag outlasts a trim or an export, which renews the creation time.
  if (const auto time = TaggedTime(probe, "com_apple_quicktime_creationdate")) return time;
  if (const auto time = TaggedTime(probe, "creation_time")) {
    // Android writes the header, and the time in it, when the recording stops.
    return probe.contains("format.tags.com_android_version") ? *time - duration : *time;
  }
  return TaggedTime(probe, "date");
}

}  // namespace

absl::StatusOr<OpenedPart> OpenWithFfmpeg(const FileBytes& file, const FilePart& part) {
  constexpr int kMostChannels = 64;
  ASSIGN_OR_RETURN(Probe probe, RunProbe(file, part));
  int tracks = 0;
  while (probe.contains(absl::StrCat("streams.stream.", tracks, ".channels"))) ++tracks;
  if (tracks == 0) return NotAudio("it has no sound track");
  int channels = 0;
  if (!absl::SimpleAtoi(probe["streams.stream.0.channels"], &channels) || channels < 1 ||
      channels > kMostChannels) {
    return absl::InvalidArgumentError("FFmpeg cannot decode it: its sound track is damaged");
  }
  OpenedPart opened{.reader = std::make_unique<FfmpegReader>(file, part, channels, tracks),
                    .needs_ffmpeg = true};
  if (double seconds = 0; absl::SimpleAtod(probe["format.duration"], &seconds) && seconds > 0) {
    opened.duration = absl::Seconds(seconds);
  }
  opened.recorded = RecordedAt(probe, opened.duration);
  return opened;
}

}  // namespace earwitness
