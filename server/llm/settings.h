#ifndef EARWITNESS_SERVER_LLM_SETTINGS_H_
#define EARWITNESS_SERVER_LLM_SETTINGS_H_

#include <filesystem>
#include <string>

#include "absl/time/time.h"

namespace earwitness {

// The operator's LLM, as the `--llm-` flags give it.
struct LlmSettings {
  // Empty: there is none, and nothing is sent anywhere.
  std::string url;
  std::string model;
  std::filesystem::path key_file;
  // The authorities that an https endpoint's certificate is checked against.
  std::filesystem::path tls_ca = "/etc/ssl/certs/ca-certificates.crt";
  // A JSON merge patch for each request; may be empty.
  std::string options;
  absl::Duration timeout = absl::Seconds(10);
  int max_calls = 4;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_SETTINGS_H_
