#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/samples.h"
#include "client/cli/stop_signal.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/digest.h"
#include "client/cpp/file_bytes.h"
#include "client/cpp/listener.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

// Recordings with no stated time start now, or earlier so that they end at most this far ahead.
// Short ones then keep the order of their commands, and long ones do not lie in the future.
constexpr absl::Duration kMostAhead = absl::Seconds(60);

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

// Adds the file's records and counts to `all`, and returns the audio decoded.
absl::StatusOr<absl::Duration> IngestFile(const Context& context, v1::ListenStart start,
                                          AudioFile& file, const std::string& title,
                                          v1::AddTurnsResponse& all) {
  std::optional<absl::Duration> stored_before;
  Listener::Options options{.start = std::move(start), .buffer = absl::InfiniteDuration()};
  options.on_notice = PrintNotice;
  options.on_response = [&](const v1::ListenResponse& response) {
    if (response.has_stored()) *all.add_records() = response.stored().record();
    if (!response.has_progress()) return;
    if (!stored_before) stored_before = FromProto(response.progress().durable_offset());
    ShowProgress(absl::StrCat(FormatSpan(FromProto(response.progress().decoded_offset())), " of ",
                              FormatSpan(file.duration), " heard: ", title));
  };
  ASSIGN_OR_RETURN(const v1::ListenProgress progress,
                   StreamAudio(context.client(), std::move(options), *file.source));
  if (stored_before >= FromProto(progress.durable_offset())) {
    all.set_repeated_count(all.repeated_count() + 1);
  } else {
    all.set_added_count(all.added_count() + 1);
  }
  all.set_forgotten_count(all.forgotten_count() + progress.forgotten_count());
  all.set_paused_count(all.paused_count() + progress.paused_count());
  return FromProto(progress.decoded_offset());
}

void PrintIngested(const Context& context, const v1::AddTurnsResponse& all) {
  PrintRecords(all.records(), context.zone());
  std::string summary = absl::StrCat(Count(all.records_size(), "record"), " from ",
                                     FormatSpan(FromProto(all.audio_duration())), " of audio");
  if (all.repeated_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.repeated_count(), "file"), " ingested before");
  }
  if (all.forgotten_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.forgotten_count(), "forgotten record"), " skipped");
  }
  if (all.paused_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.paused_count(), "record"), " dropped, from a pause");
  }
  PrintLine(summary + ".");
}

absl::Status RunIngest(Context& context) {
  ASSIGN_OR_RETURN(v1::ListenStart start, StartOf(context));
  const std::vector<std::string>& paths = context.arguments().All("FILE");
  std::vector<AudioFile> files;
  absl::Duration stated;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(files.emplace_back(), OpenAudioFile(path));
    stated += files.back().duration;
  }
  const bool timed = start.has_start_time();
  // With no time of its own, a file was not captured in a pause that happens to be under way.
  start.set_despite_pause(!timed);
  const absl::Time first = timed ? FromProto(start.start_time())
                                 : absl::Now() - std::max(stated - kMostAhead, absl::Duration());
  v1::AddTurnsResponse all;
  absl::Duration decoded;
  for (size_t i = 0; i < files.size(); ++i) {
    const absl::Time at = first + decoded;
    *start.mutable_start_time() = ToProto(at);
    start.set_source_digest(files[i].digest);
    start.set_stream_id(DerivedId({files[i].digest, start.session(), start.device(),
                                   timed ? absl::FormatTime(at, absl::UTCTimeZone()) : ""}));
    const std::string name = DisplayName(paths[i]);
    const absl::StatusOr<absl::Duration> heard = IngestFile(
        context, start, files[i], absl::StrCat(name, " (", i + 1, "/", files.size(), ")"), all);
    if (absl::IsUnavailable(heard.status())) return heard.status();
    RETURN_IF_ERROR(Within(name, heard.status()));
    decoded += *heard;
    files[i].source.reset();
  }
  std::stable_sort(all.mutable_records()->pointer_begin(), all.mutable_records()->pointer_end(),
                   [](const v1::Record* a, const v1::Record* b) {
                     return FromProto(a->capture_time()) < FromProto(b->capture_time());
                   });
  *all.mutable_audio_duration() = ToProto(decoded);
  return context.Print(all, [&] { PrintIngested(context, all); });
}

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
  options.on_response = [&](const v1::ListenResponse& response) {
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
  return StreamAudio(context.client(), std::move(options), **source, StopRequested).status();
}

// Sends NAME and the clips, in as many calls as their size needs. Returns the last reply, with
// the quality of the worst.
template <typename Request, typename Response>
absl::StatusOr<Response> SendClips(const Context& context,
                                   absl::StatusOr<Response> (Client::*call)(const Request&) const) {
  std::vector<Request> requests;
  for (const std::string& path : context.arguments().All("FILE")) {
    ASSIGN_OR_RETURN(Clip clip, ReadClip(path));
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

Command IngestCommand() {
  return {"ingest",
          "Hear recordings and remember them",
          {{"--session", "ID", "The conversation (default: a new one after each long silence)"},
           {"--at", "TIME", "When the first file began; the others follow it (default: now)"},
           {"--device", "NAME", "The microphone"},
           {"--include-forgotten", "", "Store again what was forgotten"},
           {"FILE...", "", "WAV, FLAC, MP3, Ogg or WebM; - is standard input"}},
          RunIngest,
          "Repeating a command stores nothing twice, and finishes one that was interrupted."};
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
