#include "client/cli/load/speech.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/load/bundled.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/file_bytes.h"
#include "client/cpp/opus_encoder.h"
#include "proto/support/status_macros.h"

namespace earwitness::load {
namespace {

constexpr size_t kMaxFiles = 200;
constexpr int kMaxClipSeconds = 60;
// A clip runs from its first sample above this share of its peak to its last, and 50 ms more.
constexpr float kEdgeLevel = 0.02F;
constexpr int kMarginsPerSecond = 20;
// -66 dB, as in the bundled clips.
constexpr float kRoomLevel = 0.0005F;

absl::StatusOr<Packets> Encode(int sample_rate_hz, int channels, absl::Span<const float> samples) {
  ASSIGN_OR_RETURN(const auto encoder, OpusPacketEncoder::Create(sample_rate_hz, channels));
  ASSIGN_OR_RETURN(Packets packets, encoder->Push(samples));
  ASSIGN_OR_RETURN(const Packets last, encoder->Finish());
  packets.insert(packets.end(), last.begin(), last.end());
  return packets;
}

absl::StatusOr<Packets> Utterance(std::string_view file) {
  ASSIGN_OR_RETURN(const Samples audio, DecodeAudio(file));
  const std::vector<float>& samples = audio.interleaved;
  float peak = 0;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  const auto loud = [&](float sample) { return std::abs(sample) > kEdgeLevel * peak; };
  if (std::ranges::none_of(samples, loud)) return absl::InvalidArgumentError("it is silent");
  const int64_t margin = audio.sample_rate_hz / kMarginsPerSecond;
  const int64_t first = (std::ranges::find_if(samples, loud) - samples.begin()) / audio.channels;
  const int64_t last =
      (samples.rend() - std::find_if(samples.rbegin(), samples.rend(), loud)) / audio.channels;
  const int64_t begin = std::max<int64_t>(0, first - margin);
  const int64_t frames =
      std::min(last + margin - begin, int64_t{kMaxClipSeconds} * audio.sample_rate_hz);
  return Encode(
      audio.sample_rate_hz, audio.channels,
      absl::MakeConstSpan(samples).subspan(begin * audio.channels, frames * audio.channels));
}

absl::StatusOr<Packets> Room() {
  constexpr int kRateHz = 16000;
  std::mt19937 random;  // NOLINT(cert-msc51-cpp): every run plays the same room.
  std::normal_distribution<float> noise(0, kRoomLevel);
  std::vector<float> samples(size_t{3} * kRateHz);
  for (float& sample : samples) sample = noise(random);
  ASSIGN_OR_RETURN(Packets packets, Encode(kRateHz, 1, samples));
  packets.pop_back();  // It ends in padding.
  return packets;
}

absl::StatusOr<std::vector<Packets>> FolderUtterances(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (std::error_code ignored; entry->is_regular_file(ignored)) paths.push_back(entry->path());
  }
  if (error) return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot read ", folder));
  std::ranges::sort(paths);
  std::vector<Packets> utterances;
  const size_t taken = std::min(paths.size(), kMaxFiles);
  for (size_t i = 0; i < taken; ++i) {
    ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(paths[i * paths.size() / taken]));
    // A corpus keeps manifests and licences beside its audio.
    if (auto packets = Utterance(file.view()); packets.ok())
      utterances.push_back(*std::move(packets));
  }
  if (utterances.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(folder, " holds no WAV, FLAC, MP3 or Ogg audio"));
  }
  return utterances;
}

}  // namespace

absl::StatusOr<Speech> LoadSpeech(const std::string& folder) {
  Speech speech;
  ASSIGN_OR_RETURN(speech.room, Room());
  if (!folder.empty()) {
    ASSIGN_OR_RETURN(speech.utterances, FolderUtterances(folder));
    return speech;
  }
  for (const BundledClip& clip : BundledClips()) {
    ASSIGN_OR_RETURN(speech.utterances.emplace_back(), Utterance(clip.ogg_opus));
  }
  return speech;
}

}  // namespace earwitness::load
