#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/commands.h"

int main(int argc, char** argv) {
  // A failure is one line from the command, so gRPC's own log of it stays quiet.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  return earwitness::cli::Run(argc, argv);
}
