// Streams a recording to a daemon, then asks a question.
#include <iostream>
#include <string>

#include "client/audio_source.h"
#include "client/client.h"
#include "client/listener.h"
#include "proto/support/status_macros.h"

namespace {

absl::Status Remember(const std::string& address, const std::string& path,
                      const std::string& question) {
  ASSIGN_OR_RETURN(const auto client, earwitness::Client::Create({.address = address}));
  ASSIGN_OR_RETURN(const earwitness::AudioFile file, earwitness::OpenAudioFile(path));

  earwitness::Listener::Options options;
  options.start.set_space("home");
  options.on_response = [](const earwitness::v1::ListenResponse& response) {
    if (response.has_stored()) std::cout << "Heard: " << response.stored().record().text() << '\n';
  };
  RETURN_IF_ERROR(earwitness::StreamAudio(client, options, *file.source).status());

  earwitness::v1::AskRequest request;
  request.set_space("home");
  request.set_text(question);
  ASSIGN_OR_RETURN(const earwitness::v1::AskResponse answer, client.Ask(request));
  std::cout << "Answer: " << answer.text() << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: remember ADDRESS RECORDING QUESTION\n";
    return 2;
  }
  const absl::Status status = Remember(argv[1], argv[2], argv[3]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
