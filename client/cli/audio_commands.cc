#include <unistd.h>

#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/audio_input.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/samples.h"
#include "client/cli/stop_signal.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/listener.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

absl::StatusOr<std::optional<PcmFormat>> RawFormat(const Context& context) {
  const Arguments& arguments = context.arguments();
  if (!arguments.Has("--rate")) {
    if (!arguments.Has("--channels") && !arguments.Has("--format")) return std::nullopt;
    return absl::InvalidArgumentError("raw PCM needs its sample rate; add --rate, such as 16000");
  }
  PcmFormat format;
  ASSIGN_OR_RETURN(format.sample_rate_hz, context.Integer("--rate", 0, 8000, 192000));
  ASSIGN_OR_RETURN(format.channels, context.Integer("--channels", 1, 1, 32));
  const std::string name = arguments.Get("--format");
  if (name == "u8") format.sample = PcmFormat::Sample::kU8;
  if (name == "s24le") format.sample = PcmFormat::Sample::kS24;
  if (name == "s32le") format.sample = PcmFormat::Sample::kS32;
  if (name == "f32le") format.sample = PcmFormat::Sample::kF32;
  return format;
}

absl::Status RunListen(Context& context) {
  if (isatty(STDIN_FILENO) != 0) {
    return absl::InvalidArgumentError(
        "listen reads audio from a pipe, as in `arecord -q -t raw -f S16_LE -r 16000 | "
        "earwitness listen --rate 16000`");
  }
  Listener::Options options{.live = true, .wait_for_daemon = context.arguments().Has("--wait")};
  ASSIGN_OR_RETURN(options.start, StartOf(context));
  options.start.set_detect_queries(!context.arguments().Has("--keep-questions"));
  ASSIGN_OR_RETURN(options.buffer, context.Span("--buffer", options.buffer));
  if (options.buffer < absl::Seconds(1)) {
    return absl::InvalidArgumentError("--buffer must be at least 1s");
  }
  options.on_notice = PrintNotice;
  int damaged = 0;
  options.on_response = [&](const v1::ListenResponse& response) {
    if (response.has_progress()) {
      const int count = response.progress().damaged_count();
      const int more = count - std::exchange(damaged, count);
      if (more > 0) PrintFileNotices("-", {DamageNotice(more)});
    }
    if (!response.has_stored() || context.arguments().Has("--quiet")) return;
    const v1::Record& record = response.stored().record();
    const absl::Status printed = context.Print(record, RecordLine(record, context.zone()));
    if (!printed.ok()) PrintNotice(printed.message());
    std::cout.flush();
  };
  LiveAudioOptions input{.descriptor = STDIN_FILENO};
  ASSIGN_OR_RETURN(input.raw, RawFormat(context));
  ASSIGN_OR_RETURN(input.stop_descriptor, CatchStopSignal());
  const absl::StatusOr<std::unique_ptr<AudioSource>> source = OpenLiveAudio(input);
  if (!source.ok() && StopRequested()) return absl::OkStatus();
  if (source.status().message().ends_with("sample rate")) {
    return {source.status().code(), absl::StrCat(source.status().message(), " with --rate")};
  }
  RETURN_IF_ERROR(source.status());
  RETURN_IF_ERROR(
      StreamAudio(context.client(), std::move(options), **source, StopRequested).status());
  if (!StopRequested()) PrintFileNotices("-", (*source)->Notices());
  return absl::OkStatus();
}

// Sends NAME and the clips, in as many calls as their size needs. Returns the last reply, with
// the quality of the worst.
template <typename Request, typename Response>
absl::StatusOr<Response> SendClips(const Context& context,
                                   absl::StatusOr<Response> (Client::*call)(const Request&) const) {
  std::vector<Request> requests;
  for (const std::string& path : context.arguments().All("FILE")) {
    ASSIGN_OR_RETURN(Clip clip, ReadClipWithNotices(path));
    if (requests.empty() ||
        requests.back().ByteSizeLong() + clip.audio.ByteSizeLong() > kMaxClipBytes) {
      Request& request = requests.emplace_back();
      request.set_space(context.space());
      request.set_time_zone(context.zone_name());
      request.set_name(context.arguments().Get("NAME"));
    }
    *requests.back().add_clips() = std::move(clip.audio);
  }
  Response response;
  ShowProgress("Listening to the clips");
  for (const Request& request : requests) {
    const v1::SampleQuality worst = response.quality();
    ASSIGN_OR_RETURN(response, (context.client().*call)(request));
    if (worst.grade() > response.quality().grade()) *response.mutable_quality() = worst;
  }
  return response;
}

absl::Status RunEnroll(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, SendClips(context, &Client::EnrollSpeaker));
  return context.Print(reply, [&] {
    PrintSample(absl::StrCat("Enrolled ", reply.speaker().name(), "."), reply.quality(), "speech");
  });
}

absl::Status RunTeach(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, SendClips(context, &Client::TeachSound));
  return context.Print(reply, [&] {
    PrintSample(absl::StrCat("Learned ", reply.sound().name(), " from ",
                             Count(reply.sound().clip_count(), "clip"), "."),
                reply.quality(), "sound");
  });
}

}  // namespace

absl::StatusOr<v1::ListenStart> StartOf(const Context& context) {
  const Arguments& arguments = context.arguments();
  v1::ListenStart start;
  start.set_space(context.space());
  start.set_time_zone(context.zone_name());
  start.set_session(arguments.Get("--session"));
  start.set_device(arguments.Get("--device"));
  start.set_include_forgotten(arguments.Has("--include-forgotten"));
  if (arguments.Has("--at")) {
    ASSIGN_OR_RETURN(const absl::Time at, context.Time("--at"));
    *start.mutable_start_time() = ToProto(at);
  }
  return start;
}

Command ListenCommand() {
  return {
      "listen",
      "Hear live audio on standard input",
      {{"--device", "NAME", "The microphone"},
       {"--session", "ID", "The conversation (default: a new one after each long silence)"},
       {"--at", "TIME", "When the audio began (default: now)"},
       {"--rate", "HZ", "The sample rate of raw PCM"},
       {"--channels", "N", "The channels of raw PCM (default 1)"},
       {"--format", "s16le|s24le|s32le|f32le|u8", "The samples of raw PCM (default s16le)"},
       {"--buffer", "SPAN", "How much audio to keep while the daemon is away (default 10m)"},
       {"--keep-questions", "", "Store questions to the memory as evidence, like other talk"},
       {"--wait", "", "Start even if the daemon is not there yet"},
       {"--quiet", "", "Print no records, so that a service's log holds no speech"}},
      RunListen,
      "It takes Ogg Opus, WebM, WAV or raw PCM, and prints each record as it is stored. It\n"
      "reconnects by itself. Ctrl-C stores the last words, then ends it.\n\n"
      "  arecord -q -t raw -f S16_LE -r 16000 | earwitness listen --rate 16000 --device kitchen"};
}

Command EnrollCommand() {
  return {"enroll",
          "Learn a person's voice",
          {{"NAME", "", "The person"},
           {"FILE...", "", "About 10 s in all of that person alone, in their usual voice"}},
          RunEnroll};
}

Command TeachCommand() {
  return {"teach",
          "Learn a sound, such as your own doorbell",
          {{"NAME", "", "The label to give it"},
           {"FILE...", "", "A few clips of the sound, with no speech"}},
          RunTeach};
}

}  // namespace earwitness::cli
