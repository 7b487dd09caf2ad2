#include "client/cli/context.h"

#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/file_bytes.h"
#include "google/protobuf/json/json.h"

namespace earwitness::cli {
namespace {

absl::StatusOr<Client::Options> ClientOptions(const Arguments& arguments) {
  Client::Options options;
  options.address = arguments.Get("--server", options.address);
  options.token = arguments.Get("--token");
  if (arguments.Has("--token-file")) {
    ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(arguments.Get("--token-file")));
    options.token = absl::StripAsciiWhitespace(file.view());
  }
  options.tls = arguments.Has("--tls");
  options.ca_file = arguments.Get("--tls-ca");
  options.certificate_file = arguments.Get("--tls-cert");
  options.key_file = arguments.Get("--tls-key");
  options.allow_plaintext_token = arguments.Has("--plaintext");
  if (arguments.Has("--timeout")) {
    const absl::StatusOr<absl::Duration> timeout = ParseSpan(arguments.Get("--timeout"));
    RETURN_IF_ERROR(Within("--timeout", timeout.status()));
    options.timeout = *timeout;
  }
  return options;
}

template <typename T>
absl::Status OutOfRange(std::string_view key, std::string_view given, std::string_view kind,
                        T least, T most) {
  return absl::InvalidArgumentError(
      absl::StrCat(key, " is \"", given, "\"; it must be ", kind, " from ", least, " to ", most));
}

}  // namespace

std::vector<Option> Context::Options() {
  return {
      {"--server", "ADDRESS", "HOST:PORT or unix:/PATH, or a list (default 127.0.0.1:7373)",
       "EARWITNESS_SERVER"},
      {"--space", "NAME", "The household's or user's memory (default home)", "EARWITNESS_SPACE"},
      {"--timezone", "ZONE", "For times typed and shown, and a new space (default: this machine's)",
       "EARWITNESS_TIMEZONE"},
      {"--json", "", "Print the reply as JSON"},
      {"--timeout", "SPAN", "Give up on a call after this long, such as 10s"},
      {"--token", "SECRET",
       "A bearer token. Other users can see a command line: prefer the variable",
       "EARWITNESS_TOKEN"},
      {"--token-file", "FILE", "A file that holds the token", "EARWITNESS_TOKEN_FILE"},
      {"--tls", "", "Use TLS, trusting the system's authorities", "EARWITNESS_CLIENT_TLS"},
      {"--tls-ca", "FILE", "Use TLS, trusting this authority", "EARWITNESS_CLIENT_TLS_CA"},
      {"--tls-cert", "FILE", "This client's certificate, for mutual TLS",
       "EARWITNESS_CLIENT_TLS_CERT"},
      {"--tls-key", "FILE", "That certificate's key", "EARWITNESS_CLIENT_TLS_KEY"},
      {"--plaintext", "", "Send the token to another machine even with no TLS"},
  };
}

Context::Context(Arguments arguments, Client::Options client_options, Client client)
    : arguments_(std::move(arguments)),
      client_options_(std::move(client_options)),
      client_(std::move(client)),
      space_(arguments_.Get("--space", "home")),
      zone_name_(arguments_.Get("--timezone", LocalZoneName())) {}

absl::StatusOr<Context> Context::Create(Arguments arguments) {
  ASSIGN_OR_RETURN(Client::Options options, ClientOptions(arguments));
  ASSIGN_OR_RETURN(Client client, Client::Create(options));
  Context context(std::move(arguments), std::move(options), std::move(client));
  if (!absl::LoadTimeZone(context.zone_name_, &context.zone_)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--timezone: this machine knows no zone \"", context.zone_name_,
                     "\"; give an IANA name such as Europe/Paris, or install tzdata"));
  }
  return context;
}

absl::StatusOr<absl::Time> Context::Time(std::string_view key) const {
  const std::string given = arguments_.Get(key);
  const absl::Time now = absl::Now();
  if (given == "now") return now;
  if (given == "today" || given == "yesterday") {
    return absl::FromCivil(absl::ToCivilDay(now, zone_) - (given == "today" ? 0 : 1), zone_);
  }
  if (std::string_view text = given; absl::ConsumeSuffix(&text, " ago")) {
    const absl::StatusOr<absl::Duration> span = ParseSpan(text);
    RETURN_IF_ERROR(Within(key, span.status()));
    return now - *span;
  }
  absl::StatusOr<absl::Time> time = ParseTime(given, zone_);
  RETURN_IF_ERROR(Within(key, time.status()));
  return time;
}

absl::StatusOr<absl::Duration> Context::Span(std::string_view key, absl::Duration otherwise) const {
  if (!arguments_.Has(key)) return otherwise;
  absl::StatusOr<absl::Duration> span = ParseSpan(arguments_.Get(key));
  RETURN_IF_ERROR(Within(key, span.status()));
  return span;
}

absl::StatusOr<int32_t> Context::Integer(std::string_view key, int32_t otherwise, int32_t least,
                                         int32_t most) const {
  if (!arguments_.Has(key)) return otherwise;
  int32_t value = 0;
  if (absl::SimpleAtoi(arguments_.Get(key), &value) && value >= least && value <= most)
    return value;
  return OutOfRange(key, arguments_.Get(key), "a whole number", least, most);
}

absl::StatusOr<double> Context::Number(std::string_view key, double otherwise, double least,
                                       double most) const {
  if (!arguments_.Has(key)) return otherwise;
  double value = 0;
  if (absl::SimpleAtod(arguments_.Get(key), &value) && value >= least && value <= most)
    return value;
  return OutOfRange(key, arguments_.Get(key), "a number", least, most);
}

absl::Status Context::Print(const google::protobuf::Message& reply,
                            const std::function<void()>& for_people) const {
  ClearProgress();
  if (json()) {
    ASSIGN_OR_RETURN(const std::string text, ToJson(reply, /*whole=*/true));
    std::cout << text << '\n';
  } else {
    for_people();
  }
  return absl::OkStatus();
}

absl::Status Context::Print(const google::protobuf::Message& reply,
                            std::string_view sentence) const {
  return Print(reply, [&] { PrintLine(sentence); });
}

absl::Status Context::RequireConsent(std::string_view question) const {
  if (arguments_.Has("--yes")) return absl::OkStatus();
  if (!CanConfirm())
    return absl::FailedPreconditionError("this cannot be undone; add --yes to do it");
  return Confirm(question) ? absl::OkStatus() : absl::CancelledError("nothing was changed");
}

absl::Status Within(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(where, ": ", status.message())};
}

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool whole) {
  google::protobuf::json::PrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = whole;
  std::string text;
  RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(message, &text, options));
  return text;
}

absl::Status FromJson(std::string_view json, google::protobuf::Message& message) {
  return google::protobuf::json::JsonStringToMessage(json, &message);
}

}  // namespace earwitness::cli
