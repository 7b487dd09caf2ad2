#ifndef EARWITNESS_TESTS_E2E_DAEMON_H_
#define EARWITNESS_TESTS_E2E_DAEMON_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/support/testing.h"

namespace earwitness::testing {

struct Output {
  // 128 plus the signal, for a program that was killed.
  int exit_code = -1;
  std::string out;
  std::string err;
};

// A child process, killed on destruction or when the test program dies.
class Process {
 public:
  // `command` may start with NAME=VALUE words, as for env(1).
  explicit Process(const std::vector<std::string>& command, std::string_view input = "");
  ~Process();

  pid_t pid() const { return pid_; }
  bool Running();
  void Signal(int signal);
  Output Wait();
  // What it has written to standard output, and to standard error, so far.
  std::string Printed() const;
  std::string Errors() const;

 private:
  TempDir files_;
  pid_t pid_ = -1;
  int exit_code_ = -1;
};

// The real daemon with the test pack, on a private socket and data folder. A failure to start fails
// the test.
class Daemon {
 public:
  explicit Daemon(const std::vector<std::string>& flags = {});
  ~Daemon();

  // Starts it again on the same folder and socket. `flags` may hold another --models-dir.
  void Start(const std::vector<std::string>& flags = {});
  // By SIGTERM; expects a clean exit.
  void Stop();
  void Kill();

  // Runs `earwitness --server ADDRESS ARGUMENTS...`.
  Output Cli(const std::vector<std::string>& arguments, std::string_view input = "") const;
  // The command line that `Start` runs.
  std::vector<std::string> Command(const std::vector<std::string>& flags = {}) const;

  std::string address() const { return "unix:" + (folder_.path() / "socket").string(); }
  std::filesystem::path data_dir() const { return folder_.path() / "data"; }
  // A folder for the test's own files.
  const std::filesystem::path& scratch() const { return folder_.path(); }
  // The log of every run so far.
  std::string log() const;
  pid_t pid() const { return process_->pid(); }

 private:
  TempDir folder_;
  std::unique_ptr<Process> process_;
  std::string earlier_logs_;
};

// The path of a clip in tests/fixtures, such as "ada-1".
std::filesystem::path Clip(std::string_view name);

// Polls until `condition` holds. It gives up, returning false, only after two minutes.
bool Eventually(absl::FunctionRef<bool()> condition);

// A self-signed certificate for loopback, which is its own authority, and its key.
std::pair<std::filesystem::path, std::filesystem::path> MakeCertificate(
    const std::filesystem::path& stem);

// A loopback address whose port was free just now.
std::string FreeTcpAddress();

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_E2E_DAEMON_H_
