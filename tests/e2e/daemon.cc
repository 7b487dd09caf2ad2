#include "tests/e2e/daemon.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace earwitness::testing {
namespace {

int ExitCode(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

Process::Process(const std::vector<std::string>& command, std::string_view input) {
  WriteFile(files_.path() / "0", input);
  std::vector<char*> words = {const_cast<char*>("/usr/bin/env")};
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  int streams[3];
  for (int i = 0; i < 3; ++i) {
    streams[i] =
        open((files_.path() / absl::StrCat(i)).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  }
  // A raw fork runs none of gRPC's fork handlers.
  pid_ = _Fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 3; ++i) dup2(streams[i], i);
    execv(words[0], words.data());
    _exit(127);
  }
  for (const int stream : streams) close(stream);
}

Process::~Process() {
  Signal(SIGKILL);
  Wait();
}

bool Process::Running() {
  int status = 0;
  if (exit_code_ < 0 && waitpid(pid_, &status, WNOHANG) == pid_) exit_code_ = ExitCode(status);
  return exit_code_ < 0;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

Output Process::Wait() {
  int status = 0;
  if (exit_code_ < 0 && waitpid(pid_, &status, 0) == pid_) exit_code_ = ExitCode(status);
  return {exit_code_, Printed(), Errors()};
}

std::string Process::Printed() const { return ReadFile(files_.path() / "1"); }

std::string Process::Errors() const { return ReadFile(files_.path() / "2"); }

Daemon::Daemon(const std::vector<std::string>& flags) { Start(flags); }

Daemon::~Daemon() {
  if (process_) {
    EXPECT_TRUE(process_->Running()) << "the daemon died:\n" << log();
  }
}

std::vector<std::string> Daemon::Command(const std::vector<std::string>& flags) const {
  // Another build's daemon, such as one under ThreadSanitizer.
  const char* other = std::getenv("E2E_DAEMON");
  std::vector<std::string> command = {other != nullptr ? other : ProgramPath("earwitnessd"),
                                      "--data-dir", data_dir(), "--listen", address()};
  if (std::ranges::count(flags, "--models-dir") == 0) {
    command.insert(command.end(), {"--models-dir", TestModelsPath()});
  }
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

void Daemon::Start(const std::vector<std::string>& flags) {
  process_ = std::make_unique<Process>(Command(flags));
  Eventually([&] {
    return !process_->Running() || process_->Errors().find("is serving") != std::string::npos;
  });
  ASSERT_THAT(process_->Errors(), ::testing::HasSubstr("is serving"));
}

void Daemon::Stop() {
  process_->Signal(SIGTERM);
  EXPECT_EQ(process_->Wait().exit_code, 0) << log();
  Kill();
}

void Daemon::Kill() {
  earlier_logs_ = log();
  process_.reset();
}

std::string Daemon::log() const { return earlier_logs_ + (process_ ? process_->Errors() : ""); }

Output Daemon::Cli(const std::vector<std::string>& arguments, std::string_view input) const {
  std::vector<std::string> command = {ProgramPath("earwitness"), "--server", address()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Process(command, input).Wait();
}

std::filesystem::path Clip(std::string_view name) {
  return SourcePath(absl::StrCat("tests/fixtures/", name, ".opus"));
}

bool Eventually(absl::FunctionRef<bool()> condition) {
  for (const absl::Time limit = absl::Now() + absl::Minutes(2); absl::Now() < limit;) {
    if (condition()) return true;
    absl::SleepFor(absl::Milliseconds(20));
  }
  return false;
}

std::pair<std::filesystem::path, std::filesystem::path> MakeCertificate(
    const std::filesystem::path& stem) {
  const std::filesystem::path certificate = stem.string() + ".crt";
  const std::filesystem::path key = stem.string() + ".key";
  const Output made =
      Process({OPENSSL_PROGRAM, "req", "-x509", "-newkey", "ec", "-pkeyopt",
               "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + stem.filename().string(),
               "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-keyout", key, "-out",
               certificate})
          .Wait();
  EXPECT_EQ(made.exit_code, 0) << made.err;
  return {certificate, key};
}

std::string FreeTcpAddress() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return absl::StrCat("127.0.0.1:", ntohs(address.sin_port));
}

}  // namespace earwitness::testing
