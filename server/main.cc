#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "absl/strings/str_join.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/access/tokens.h"
#include "server/flags.h"
#include "server/http/gateway.h"
#include "server/logging.h"
#include "server/rpc/server.h"
#include "server/store_commands.h"
#include "storage/db/key_file.h"

namespace earwitness {
namespace {

// Tells systemd, if it started the daemon, as sd_notify(3) does.
void NotifyServiceManager(std::string_view state) {
  const char* path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = std::string_view(path).copy(address.sun_path, sizeof(address.sun_path));
  if (address.sun_path[0] == '@') address.sun_path[0] = '\0';
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  sendto(sender, state.data(), state.size(), 0, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + length);
  close(sender);
}

absl::StatusOr<std::unique_ptr<Models>> LoadModels(const Settings& settings) {
  return Models::Load(settings.models_dir.empty() ? DefaultModelsDir() : settings.models_dir,
                      {.second_opinion = settings.second_recognizer});
}

absl::Status PrintOperatorToken(const Settings& settings) {
  ASSIGN_OR_RETURN(const auto store, Store::Open(settings.store));
  v1::Token token;
  token.set_description("operator");
  token.add_spaces("*");
  token.add_scopes(v1::SCOPE_ADMIN);
  ASSIGN_OR_RETURN(const v1::CreateTokenResponse created, CreateToken(*store, Caller(), token));
  std::cout << created.secret() << '\n';
  return absl::OkStatus();
}

absl::Status ServeUntilSignal(const Settings& settings) {
  // Blocked before any thread starts, so that only `sigwait` takes them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  ASSIGN_OR_RETURN(const auto models, LoadModels(settings));
  ASSIGN_OR_RETURN(const auto store, Store::Open(settings.store));
  ASSIGN_OR_RETURN(const auto server, Server::Start(settings, *store, *models));
  std::unique_ptr<http::Gateway> gateway;
  if (!settings.http_listen.empty()) {
    ASSIGN_OR_RETURN(gateway, http::Gateway::Start(settings, *store, *server));
    spdlog::info("serving HTTP on {}", gateway->url());
  }
  spdlog::info("earwitnessd {} is serving on {}, with the {} profile and the {} pack",
               DaemonVersion(), absl::StrJoin(settings.listen, ", "), settings.profile,
               models->pack_name());
  if (!models->notice().empty()) spdlog::warn("{}", models->notice());
  NotifyServiceManager("READY=1");
  int signal = 0;
  sigwait(&stop, &signal);
  spdlog::info("stopping");
  NotifyServiceManager("STOPPING=1");
  server->Drain();
  return absl::OkStatus();
}

absl::Status Run(const Invocation& invocation) {
  if (const auto outcome = RunStoreCommand(invocation)) return *outcome;
  for (const std::string& warning : invocation.warnings) spdlog::warn("{}", warning);
  if (invocation.create_operator_token) return PrintOperatorToken(invocation.settings);
  RETURN_IF_ERROR(http::CheckGatewaySettings(invocation.settings));
  RETURN_IF_ERROR(CheckSettings(invocation.settings));
  if (!invocation.check_config) return ServeUntilSignal(invocation.settings);
  RETURN_IF_ERROR(LoadModels(invocation.settings).status());
  if (const Store::Options& store = invocation.settings.store; !store.key_file.empty()) {
    RETURN_IF_ERROR(
        ReadKeyFile(store.key_file, store.postgres_url.empty() ? store.directory : "").status());
  }
  std::cout << "The settings and the model pack are valid.\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace earwitness

int main(int argc, char** argv) {
  // The data files and the socket are their owner's alone.
  umask(077);
  // A heap for each of gRPC's many threads would each keep its own high-water mark.
  mallopt(M_ARENA_MAX, 2);
  const auto parsed = earwitness::ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  const auto& invocation = std::get<earwitness::Invocation>(parsed);
  earwitness::StartLogging(invocation.log_level);
  const absl::Status status = earwitness::Run(invocation);
  if (!status.ok()) spdlog::error("{}", status.message());
  return status.ok() ? 0 : 1;
}
