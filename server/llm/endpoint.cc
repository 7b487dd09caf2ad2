#include "server/llm/endpoint.h"

#include <httplib.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "proto/support/status_macros.h"
#include "re2/re2.h"

namespace earwitness {
namespace {

constexpr std::string_view kChatPath = "/chat/completions";
constexpr std::chrono::seconds kLongestConnect(5);
// How often a waiting call asks whether it is still wanted.
constexpr std::chrono::milliseconds kWantedInterval(25);
constexpr size_t kLongestReplyBytes = 1 << 20;
constexpr size_t kLongestKeyBytes = 8192;

// Empty if the file cannot be read.
std::string FirstBytes(const std::filesystem::path& path, size_t count) {
  std::string bytes(count, '\0');
  std::ifstream file(path, std::ios::binary);
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

// The path is not quoted either, in case the key itself was given for it.
absl::StatusOr<std::string> ReadLlmKey(const std::filesystem::path& path) {
  const std::string bytes = FirstBytes(path, kLongestKeyBytes);
  const std::string_view key = absl::StripAsciiWhitespace(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
  if (key.empty()) {
    return absl::InvalidArgumentError(
        "--llm-key-file names a file that is missing, empty or not readable by the daemon");
  }
  if (bytes.size() == kLongestKeyBytes || !std::ranges::all_of(key, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "--llm-key-file must hold the key alone, on one line of ASCII with no spaces");
  }
  return std::string(key);
}

// A reply's body may quote the prompt or the key, so only its status is told.
LlmFailure FailureOfStatus(int status) {
  std::string_view advice = "see the endpoint's own log";
  if (status / 100 == 3) advice = "redirects are not followed, so give the last URL as --llm-url";
  if (status == 400 || status == 422) {
    advice = "the model may refuse a temperature or a JSON schema, which --llm-options can remove";
  }
  if (status == 401 || status == 403) advice = "check --llm-key-file";
  if (status == 404) advice = "check --llm-model, and the path of --llm-url";
  if (status == 429) advice = "its rate limit or quota is used up";
  return {status == 429 ? LlmOutcome::kRateLimited : LlmOutcome::kHttpError,
          absl::StrCat("it answered with HTTP status ", status, "; ", advice)};
}

// One request, shared by the thread that runs it and the one that waits.
class Transfer {
 public:
  explicit Transfer(const std::string& origin) : client_(origin) {}

  httplib::Client& client() { return client_; }

  // It takes the body, so that no evidence outlasts the call.
  void Run(const std::string& path, std::string&& request) {
    const std::string body = std::move(request);
    const auto provide = [&](size_t offset, size_t length, httplib::DataSink& sink) {
      return StartSending() && sink.write(body.data() + offset, length);
    };
    result_ = client_.Post(path, body.size(), provide, "application/json");
  }

  void HangUp() {
    const absl::MutexLock lock(mutex_);
    given_up_ = true;
    // Before that, `stop` would wait for the connection to be made.
    if (sending_) client_.stop();
  }

  // After `Run` has returned.
  OrLlmFailure<std::string> TakeReply() {
    if (result_ && result_->status == 200) return std::move(result_->body);
    if (result_) return FailureOfStatus(result_->status);
    switch (result_.error()) {
      case httplib::Error::SSLServerVerification:
      case httplib::Error::SSLServerHostnameVerification:
        return LlmFailure{LlmOutcome::kUnreachable,
                          "its certificate is not for that host, or not from an authority in "
                          "--llm-tls-ca"};
      case httplib::Error::Read:
      case httplib::Error::ExceedMaxPayloadSize:
        return LlmFailure{LlmOutcome::kCut, "its reply broke off, or was longer than 1 MiB"};
      default:
        return LlmFailure{
            LlmOutcome::kUnreachable,
            absl::StrCat("it could not be reached (", httplib::to_string(result_.error()),
                         "); check that it runs at --llm-url, and that the service's "
                         "IPAddressAllow has its address")};
    }
  }

 private:
  bool StartSending() {
    const absl::MutexLock lock(mutex_);
    sending_ = !given_up_;
    return sending_;
  }

  httplib::Client client_;
  httplib::Result result_;

  absl::Mutex mutex_;
  bool sending_ ABSL_GUARDED_BY(mutex_) = false;
  bool given_up_ ABSL_GUARDED_BY(mutex_) = false;
};

bool HasEnded(const std::shared_future<void>& call, std::chrono::milliseconds wait = {}) {
  return call.wait_for(wait) == std::future_status::ready;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChatEndpoint>> ChatEndpoint::Create(const LlmSettings& settings) {
  std::unique_ptr<ChatEndpoint> endpoint(new ChatEndpoint(settings));
  // Every token may read the URL in the status, so it has no place for a secret.
  const RE2 url(R"((https?://(?:[\w.-]+|\[[[:xdigit:]:]+\])(?::(\d{1,5}))?)(/[\w./~:@%-]*)?)");
  std::string port;
  std::string path;
  int number = 0;
  if (!RE2::FullMatch(settings.url, url, &endpoint->origin_, &port, &path) ||
      (absl::SimpleAtoi(port, &number) && (number == 0 || number > UINT16_MAX))) {
    return absl::InvalidArgumentError(
        "--llm-url must be like http://127.0.0.1:11434/v1 or https://HOST/v1, with no user, "
        "password or query; a key goes in --llm-key-file");
  }
  while (path.ends_with('/')) path.pop_back();
  endpoint->path_ =
      absl::StrCat(path.empty() ? "/v1" : absl::StripSuffix(path, kChatPath), kChatPath);
  if (settings.url.starts_with("https") &&
      !absl::StrContains(FirstBytes(settings.tls_ca, 1 << 16), "-----BEGIN ")) {
    return absl::InvalidArgumentError(
        absl::StrCat("--llm-tls-ca: ", settings.tls_ca.string(),
                     " is not a readable PEM file; install ca-certificates, or name another"));
  }
  if (!settings.key_file.empty()) {
    ASSIGN_OR_RETURN(endpoint->key_, ReadLlmKey(settings.key_file));
  }
  // A write to a connection that either side has closed must only fail.
  std::signal(SIGPIPE, SIG_IGN);
  return endpoint;
}

OrLlmFailure<std::string> ChatEndpoint::Post(std::string body, absl::Duration time,
                                             absl::FunctionRef<bool()> wanted) {
  const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoMilliseconds(time);
  const auto transfer = std::make_shared<Transfer>(origin_);
  httplib::Client& client = transfer->client();
  client.set_ca_cert_path(settings_.tls_ca.string());
  client.enable_server_certificate_verification(true);
  client.set_connection_timeout(kLongestConnect);
  client.set_read_timeout(absl::ToChronoSeconds(std::min(time, absl::Hours(24))) + kLongestConnect);
  client.set_payload_max_length(kLongestReplyBytes);
  client.set_tcp_nodelay(true);
  if (!key_.empty()) client.set_bearer_token_auth(key_);

  std::shared_future<void> call;
  {
    const absl::MutexLock lock(mutex_);
    std::erase_if(calls_, [](const auto& other) { return HasEnded(other); });
    if (std::ssize(calls_) >= settings_.max_calls) return LlmFailure{LlmOutcome::kBusy};
    call = calls_.emplace_back(
        std::async(std::launch::async, &Transfer::Run, transfer, path_, std::move(body)));
  }
  while (!HasEnded(call, kWantedInterval)) {
    const bool late = std::chrono::steady_clock::now() >= deadline;
    if (!late && wanted()) continue;
    transfer->HangUp();
    if (!late) return LlmFailure{LlmOutcome::kCancelled};
    return LlmFailure{LlmOutcome::kTimedOut,
                      "it did not answer within --llm-timeout, or the caller's deadline"};
  }
  return transfer->TakeReply();
}

}  // namespace earwitness
