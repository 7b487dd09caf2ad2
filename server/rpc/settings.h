#ifndef EARWITNESS_SERVER_RPC_SETTINGS_H_
#define EARWITNESS_SERVER_RPC_SETTINGS_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "server/llm/settings.h"
#include "server/spaces/backups.h"
#include "storage/store.h"

namespace earwitness {

std::string_view DaemonVersion();

// Of one request: 45 seconds of 44.1 kHz stereo as floats.
inline constexpr int kMaxMessageBytes = 16 << 20;

// All that an operator can set. The values here are the hub profile's.
struct Settings {
  std::string profile = "hub";
  Store::Options store;
  BackupSchedule backups;
  // Empty: the default pack, which may not change the store's audio models.
  std::filesystem::path models_dir;

  std::vector<std::string> listen = {"127.0.0.1:7373"};
  // PEM files. With `tls_client_ca`, a client needs a certificate that it signed.
  std::filesystem::path tls_certificate;
  std::filesystem::path tls_key;
  std::filesystem::path tls_client_ca;
  // Serves beyond this machine without TLS or tokens.
  bool insecure = false;
  // Empty: no metrics.
  std::string metrics_listen;

  // Empty: no HTTP.
  std::string http_listen;
  std::vector<std::string> http_allow_origins;
  // The address of a proxy that logs people in, and is then the only other machine served.
  std::string http_ingress;
  // Empty: the page that is built in.
  std::filesystem::path http_page_dir;

  LlmSettings llm;

  int workers = 2;
  // Whether the second recogniser is used at all, and whether at once rather than in idle time.
  bool second_recognizer = true;
  bool second_opinion = false;
  std::optional<float> sound_threshold;

  int max_streams = 256;
  int max_streams_per_space = 128;
  // Calls that wait for a worker.
  int max_queued_calls = 128;
  int max_queued_calls_per_space = 32;
  double max_calls_per_second = 1000;  // For each space.
  absl::Duration idle_timeout = absl::Minutes(5);
  // How long it goes on serving after SIGTERM, while it reports that it is not ready.
  absl::Duration drain_delay;
  absl::Duration shutdown_deadline = absl::Seconds(10);
  absl::Duration purge_delay = absl::Hours(12);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_SETTINGS_H_
