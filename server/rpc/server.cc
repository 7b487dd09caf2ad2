#include "server/rpc/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <malloc.h>
#include <spdlog/spdlog.h>

#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "grpc/health/v1/health.pb.h"
#include "models/models.h"
#include "models/runtime/network.h"
#include "proto/support/status_macros.h"
#include "server/access/tokens.h"
#include "server/llm/llm_reader.h"
#include "server/rpc/address.h"
#include "server/rpc/core.h"
#include "server/rpc/readiness.h"
#include "server/rpc/services.h"
#include "server/spaces/janitor.h"
#include "server/spaces/model_change.h"
#include "storage/db/key_file.h"

namespace earwitness {
namespace {

absl::StatusOr<std::string> ReadPem(std::string_view flag, const std::filesystem::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  if (text.view().find("-----BEGIN ") != std::string_view::npos) return text.str();
  return absl::InvalidArgumentError(
      absl::StrCat(flag, ": ", path.string(), " is not a readable PEM file"));
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> TcpCredentials(const Settings& settings) {
  if (settings.tls_certificate.empty() && settings.tls_key.empty() &&
      settings.tls_client_ca.empty()) {
    return grpc::InsecureServerCredentials();
  }
  if (settings.tls_certificate.empty() || settings.tls_key.empty()) {
    return absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key");
  }
  grpc::SslServerCredentialsOptions tls;
  auto& identity = tls.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(identity.cert_chain, ReadPem("--tls-cert", settings.tls_certificate));
  ASSIGN_OR_RETURN(identity.private_key, ReadPem("--tls-key", settings.tls_key));
  if (!settings.tls_client_ca.empty()) {
    ASSIGN_OR_RETURN(tls.pem_root_certs, ReadPem("--tls-client-ca", settings.tls_client_ca));
    tls.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(tls);
}

absl::Status CheckExposure(const Settings& settings, bool has_tokens) {
  const bool has_tls = !settings.tls_certificate.empty();
  std::vector<std::string> addresses = settings.listen;
  if (!settings.http_listen.empty() && settings.http_ingress.empty()) {
    addresses.push_back(settings.http_listen);
  }
  for (const std::string& address : addresses) {
    if (settings.insecure || IsLocalAddress(address) || (has_tls && has_tokens)) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(address, " can be reached from other machines, so it needs TLS and tokens: ",
                     has_tls ? "make the first token with --create-operator-token"
                             : "set --tls-cert and --tls-key",
                     ", or accept the risk with --insecure"));
  }
  return absl::OkStatus();
}

void Tune(const Settings& settings, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // By default a second daemon would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  // A fixed window bounds what a stream that is held back can pile up in the daemon.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 128 << 10);
  // Each waiting call, export and watch holds a thread.
  grpc::ResourceQuota quota;
  quota.SetMaxThreads(2 * settings.max_queued_calls + 2 * settings.max_streams +
                      settings.llm.max_calls + 16);
  builder.SetResourceQuota(quota);
}

// Runs `tick` at each `interval`, until `stop`.
std::jthread Every(absl::Duration interval, const absl::Notification& stop,
                   std::function<void()> tick) {
  return std::jthread([interval, &stop, tick = std::move(tick)] {
    while (!stop.WaitForNotificationWithTimeout(interval)) tick();
  });
}

}  // namespace

absl::Status CheckSettings(const Settings& settings) {
  for (const std::string& address : settings.listen) RETURN_IF_ERROR(CheckAddress(address));
  if (!settings.metrics_listen.empty()) RETURN_IF_ERROR(CheckAddress(settings.metrics_listen));
  RETURN_IF_ERROR(TcpCredentials(settings).status());
  if (!settings.backups.directory.empty() &&
      IsWithin(settings.backups.directory, settings.store.directory)) {
    return absl::InvalidArgumentError("--backup-dir must lie outside the data folder");
  }
  RETURN_IF_ERROR(LlmReader::Create(settings.llm).status());
  return CheckExposure(settings, /*has_tokens=*/true);
}

struct Server::Parts {
  Parts(const Settings& settings, Store& store, const Models& models)
      : core(settings, store, models),
        janitor(store, models.text_encoder(), settings.purge_delay) {}

  void Upkeep() {
    const absl::Status status = janitor.Tick();
    if (!status.ok() && status.code() != last_upkeep) {
      spdlog::error("upkeep failed with {}", absl::StatusCodeToString(status.code()));
    }
    last_upkeep = status.code();
    const std::vector<std::string> damage = core.store.Damage();
    for (; damage_logged < damage.size(); ++damage_logged)
      spdlog::error("{}", damage[damage_logged]);
    // Gives back what a burst of work or an evicted index left free.
    if (++ticks % 10 != 0) return;
    malloc_trim(0);
    ReleaseMappedWeights();
  }

  void BackUp() {
    const absl::StatusOr<bool> made = core.backups.Tick([this] { return core.stopping.load(); });
    if (!made.ok()) spdlog::error("the scheduled backup failed: {}", made.status().message());
    if (made.value_or(false)) spdlog::info("made and verified a scheduled backup");
  }

  Core core;
  Janitor janitor;
  absl::StatusCode last_upkeep = absl::StatusCode::kOk;
  int64_t ticks = 0;
  size_t damage_logged = 0;
  const std::unique_ptr<grpc::Service> services[3] = {
      MakeMemoryService(core), MakeSpeakersService(core), MakeAdminService(core)};
  std::unique_ptr<grpc::Server> server;
  std::optional<Readiness> readiness;
  absl::Notification stop;
  std::vector<std::jthread> threads;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Settings& settings, Store& store,
                                                      const Models& models) {
  RETURN_IF_ERROR(CheckExposure(settings, TokensRequired(store)));
  ASSIGN_OR_RETURN(const auto tcp_credentials, TcpCredentials(settings));
  RETURN_IF_ERROR(AdoptAudioModels(store, models, /*change_allowed=*/!settings.models_dir.empty()));
  auto parts = std::make_unique<Parts>(settings, store, models);
  ASSIGN_OR_RETURN(parts->core.llm, LlmReader::Create(settings.llm));

  grpc::EnableDefaultHealthCheckService(true);
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Tune(settings, builder);
  for (const std::string& address : settings.listen) {
    RETURN_IF_ERROR(CheckSocketFree(address));
    builder.AddListeningPort(
        address, IsUnixAddress(address) ? grpc::InsecureServerCredentials() : tcp_credentials);
  }
  for (const auto& service : parts->services) builder.RegisterService(service.get());
  parts->server = builder.BuildAndStart();
  if (!parts->server) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", absl::StrJoin(settings.listen, ", "),
        "; another program may have the port, the socket's folder may be missing",
        settings.tls_key.empty() ? "" : ", or the TLS key may not fit the certificate"));
  }
  parts->readiness.emplace(parts->core, *parts->server->GetHealthCheckService());

  Parts& running = *parts;
  std::unique_ptr<Server> server(new Server(std::move(parts)));
  if (!settings.metrics_listen.empty()) {
    RETURN_IF_ERROR(running.core.metrics.Serve(settings.metrics_listen, running.core));
  }
  running.threads.push_back(
      Every(absl::Seconds(1), running.stop, [&running] { running.Upkeep(); }));
  if (!settings.backups.directory.empty()) {
    running.threads.push_back(
        Every(absl::Seconds(1), running.stop, [&running] { running.BackUp(); }));
  }
  if (store.cluster() != nullptr) {
    running.threads.push_back(
        Every(absl::Milliseconds(250), running.stop, [&running] { running.readiness->Poll(); }));
  }
  running.threads.push_back(Every(absl::Milliseconds(250), running.stop, [&running] {
    const absl::Duration now = SystemClocks().Steady();
    running.core.streams.ForEach([&](OpenStream& stream) { stream.OnTick(now); });
  }));
  return server;
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { Stop(); }

std::shared_ptr<grpc::Channel> Server::Connect() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  return parts_->server->InProcessChannel(arguments);
}

bool Server::stopping() const { return parts_->core.stopping; }

void Server::Drain() {
  parts_->readiness->Drain();
  absl::SleepFor(parts_->core.settings.drain_delay);
}

absl::Status Server::CheckReady() const { return parts_->readiness->Check(); }

void Server::Stop() {
  Core& core = parts_->core;
  if (core.stopping.exchange(true)) return;
  parts_->readiness->Drain();
  parts_->stop.Notify();
  parts_->server->GetHealthCheckService()->Shutdown();
  core.streams.ForEach([](OpenStream& stream) { stream.OnShutdown(); });
  parts_->server->Shutdown(absl::ToChronoTime(absl::Now() + core.settings.shutdown_deadline));
  core.metrics.Stop();
}

}  // namespace earwitness
