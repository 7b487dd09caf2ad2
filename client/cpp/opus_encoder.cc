#include "client/cpp/opus_encoder.h"

#include <ogg/ogg.h>
#include <opus.h>
#include <soxr.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/support/downmix.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr int kRateHz = 16000;
constexpr int kTo48Khz = 48000 / kRateHz;
constexpr int kPacketSamples = kRateHz / 50;
// Twice what speech needs, so that faint sounds and a second lossy encoding survive.
constexpr int kBitsPerSecond = 48000;
constexpr int kMinRateHz = 4000;
constexpr int kMaxRateHz = 384000;
constexpr int kMaxChannels = 255;
constexpr int kMaxPacketBytes = 1275;

absl::Status OpusError(int code) {
  return absl::InternalError(absl::StrCat("cannot encode Opus: ", opus_strerror(code)));
}

absl::Status ResamplerError(soxr_error_t error) {
  return absl::InternalError(absl::StrCat("cannot resample: ", error));
}

void AppendLittleEndian(std::string& bytes, uint32_t value, int size) {
  for (int i = 0; i < size; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
}

}  // namespace

struct OpusPacketEncoder::State {
  // Adds to `pending`. At the `end`, drains the resampler.
  absl::Status Resample(absl::Span<const float> mono, bool end) {
    std::array<float, 4096> out{};
    size_t made = 0;
    while (!mono.empty() || made == out.size() || end) {
      size_t used = 0;
      // A null input tells soxr that the stream has ended, so an empty one points elsewhere.
      const float* in = mono.empty() ? out.data() : mono.data();
      if (const soxr_error_t error = soxr_process(resampler.get(), end ? nullptr : in, mono.size(),
                                                  &used, out.data(), out.size(), &made)) {
        return ResamplerError(error);
      }
      mono.remove_prefix(used);
      pending.insert(pending.end(), out.begin(), out.begin() + made);
      samples += static_cast<int64_t>(made);
      if (end && made == 0) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> EncodePending() {
    std::vector<std::string> packets;
    std::array<unsigned char, kMaxPacketBytes> packet{};
    auto next = pending.begin();
    for (; pending.end() - next >= kPacketSamples; next += kPacketSamples) {
      const int size =
          opus_encode_float(encoder.get(), &*next, kPacketSamples, packet.data(), kMaxPacketBytes);
      if (size < 0) return OpusError(size);
      packets.emplace_back(packet.begin(), packet.begin() + size);
    }
    pending.erase(pending.begin(), next);
    return packets;
  }

  std::unique_ptr<OpusEncoder, decltype(&opus_encoder_destroy)> encoder{nullptr,
                                                                        opus_encoder_destroy};
  std::unique_ptr<soxr, decltype(&soxr_delete)> resampler{nullptr, soxr_delete};
  int channels = 1;
  Downmix downmix{kRateHz, 1};
  opus_int32 delay = 0;
  int64_t samples = 0;
  std::vector<float> pending;
};

OpusPacketEncoder::OpusPacketEncoder(std::unique_ptr<State> state) : state_(std::move(state)) {}
OpusPacketEncoder::~OpusPacketEncoder() = default;

absl::StatusOr<std::unique_ptr<OpusPacketEncoder>> OpusPacketEncoder::Create(int sample_rate_hz,
                                                                             int channels) {
  if (sample_rate_hz < kMinRateHz || sample_rate_hz > kMaxRateHz) {
    return absl::InvalidArgumentError(absl::StrCat("the sample rate is ", sample_rate_hz,
                                                   " Hz; it must be from ", kMinRateHz, " to ",
                                                   kMaxRateHz));
  }
  if (channels < 1 || channels > kMaxChannels) {
    return absl::InvalidArgumentError(
        absl::StrCat("there are ", channels, " channels; there must be 1 to ", kMaxChannels));
  }
  auto state = std::make_unique<State>();
  state->channels = channels;
  state->downmix = Downmix(sample_rate_hz, channels);
  int code = OPUS_OK;
  state->encoder.reset(opus_encoder_create(kRateHz, 1, OPUS_APPLICATION_AUDIO, &code));
  if (code != OPUS_OK) return OpusError(code);
  opus_encoder_ctl(state->encoder.get(), OPUS_SET_BITRATE(kBitsPerSecond));
  opus_encoder_ctl(state->encoder.get(), OPUS_SET_COMPLEXITY(5));
  opus_encoder_ctl(state->encoder.get(), OPUS_GET_LOOKAHEAD(&state->delay));
  soxr_error_t error = nullptr;
  state->resampler.reset(
      soxr_create(sample_rate_hz, kRateHz, 1, &error, nullptr, nullptr, nullptr));
  if (error != nullptr) return ResamplerError(error);
  return std::unique_ptr<OpusPacketEncoder>(new OpusPacketEncoder(std::move(state)));
}

absl::StatusOr<std::vector<std::string>> OpusPacketEncoder::Push(absl::Span<const float> samples) {
  const int channels = state_->channels;
  if (samples.size() % channels != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(samples.size(), " samples are not whole frames of ", channels, " channels"));
  }
  std::vector<float> mono(samples.size() / channels);
  for (size_t i = 0; i < mono.size(); ++i) mono[i] = state_->downmix.Mix(&samples[i * channels]);
  RETURN_IF_ERROR(state_->Resample(mono, /*end=*/false));
  return state_->EncodePending();
}

absl::StatusOr<std::vector<std::string>> OpusPacketEncoder::Finish() {
  RETURN_IF_ERROR(state_->Resample({}, /*end=*/true));
  const size_t packets =
      (state_->pending.size() + state_->delay + kPacketSamples - 1) / kPacketSamples;
  state_->pending.resize(packets * kPacketSamples);
  return state_->EncodePending();
}

int OpusPacketEncoder::pre_skip() const { return state_->delay * kTo48Khz; }
int64_t OpusPacketEncoder::length() const { return state_->samples * kTo48Khz; }

struct OggOpusEncoder::State {
  // A fixed serial number makes the same input give the same bytes.
  State() { ogg_stream_init(&ogg, 1); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { ogg_stream_clear(&ogg); }

  void Add(std::string& bytes, bool last) {
    ogg_packet packet{.packet = reinterpret_cast<unsigned char*>(bytes.data()),
                      .bytes = static_cast<int64_t>(bytes.size()),
                      .e_o_s = last ? 1 : 0,
                      .granulepos = last ? packets->pre_skip() + packets->length() : granule};
    ogg_stream_packetin(&ogg, &packet);
  }

  void Flush() {
    for (ogg_page page; ogg_stream_flush(&ogg, &page) != 0;) {
      pages.append(page.header, page.header + page.header_len);
      pages.append(page.body, page.body + page.body_len);
    }
  }

  std::string AddAudio(std::vector<std::string> audio, bool end) {
    for (std::string& packet : audio) {
      granule += int64_t{kPacketSamples} * kTo48Khz;
      Add(packet, end && &packet == &audio.back());
    }
    Flush();
    return std::exchange(pages, "");
  }

  std::unique_ptr<OpusPacketEncoder> packets;
  ogg_stream_state ogg{};
  int64_t granule = 0;
  std::string pages;
};

OggOpusEncoder::OggOpusEncoder(std::unique_ptr<State> state) : state_(std::move(state)) {}
OggOpusEncoder::~OggOpusEncoder() = default;

absl::StatusOr<std::unique_ptr<OggOpusEncoder>> OggOpusEncoder::Create(int sample_rate_hz,
                                                                       int channels) {
  auto state = std::make_unique<State>();
  ASSIGN_OR_RETURN(state->packets, OpusPacketEncoder::Create(sample_rate_hz, channels));
  // RFC 7845, section 5.
  std::string head = "OpusHead\x01\x01";  // Version 1, one channel.
  AppendLittleEndian(head, state->packets->pre_skip(), 2);
  AppendLittleEndian(head, sample_rate_hz, 4);
  AppendLittleEndian(head, 0, 3);  // No gain, mapping family 0.
  std::string tags = "OpusTags";
  tags.append(8, '\0');  // No vendor, no comments.
  for (std::string* header : {&head, &tags}) {
    state->Add(*header, /*last=*/false);
    state->Flush();
  }
  return std::unique_ptr<OggOpusEncoder>(new OggOpusEncoder(std::move(state)));
}

absl::StatusOr<std::string> OggOpusEncoder::Push(absl::Span<const float> samples) {
  ASSIGN_OR_RETURN(std::vector<std::string> packets, state_->packets->Push(samples));
  return state_->AddAudio(std::move(packets), /*end=*/false);
}

absl::StatusOr<std::string> OggOpusEncoder::Finish() {
  ASSIGN_OR_RETURN(std::vector<std::string> packets, state_->packets->Finish());
  return state_->AddAudio(std::move(packets), /*end=*/true);
}

}  // namespace earwitness
