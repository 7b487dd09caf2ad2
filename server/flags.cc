#include "server/flags.h"

#include <CLI/CLI.hpp>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/support/duration_text.h"
#include "re2/re2.h"
#include "server/config_file.h"
#include "storage/cluster/copy.h"

namespace earwitness {
namespace {

// A bare number is refused, since a retention of `30` must not be taken for seconds.
absl::Duration ParseDuration(const std::string& flag, std::string_view text) {
  const bool has_unit = !text.empty() && absl::ascii_isalpha(text.back());
  const absl::Duration duration =
      ParseDurationText(has_unit ? text : "").value_or(absl::ZeroDuration());
  if (duration >= absl::Seconds(1) && duration <= absl::Hours(100 * 365 * 24)) return duration;
  throw CLI::ValidationError(
      flag,
      absl::StrCat(
          "'", text,
          "' is not a length of time from a second to 100 years, such as 30min, 12h, 7d or 1y"));
}

void ParseRetention(const std::string& text, Invocation& invocation) {
  stored::Policy& policy = invocation.settings.store.default_policy;
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const auto* field =
      policy.GetDescriptor()->FindFieldByName(absl::StrReplaceAll(parts.first, {{"-", "_"}}));
  if (field == nullptr || field->message_type() == nullptr) {
    throw CLI::ValidationError("--retain",
                               absl::StrCat("'", parts.first,
                                            "' is none of words, speaker, delivery, sound, audio, "
                                            "media-records and sound-records"));
  }
  stored::Retention retention;
  retention.set_off(parts.second == "off");
  if (parts.second != "off" && parts.second != "forever") {
    const absl::Duration period = ParseDuration("--retain", parts.second);
    retention.set_period_us(absl::ToInt64Microseconds(period));
    if (period < absl::Hours(1)) {
      invocation.warnings.push_back(
          absl::StrCat("--retain ", text, ": ", ShortRetentionWarning(parts.second)));
    }
  }
  policy.GetReflection()->MutableMessage(&policy, field)->CopyFrom(retention);
}

Settings Profile(const std::string& name) {
  const int cores = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  Settings settings{.profile = name};
  settings.workers = std::min(cores, settings.workers);
  if (name == "server") {
    settings.workers = cores;
    settings.second_opinion = true;
    settings.max_streams = 2048;
    settings.max_queued_calls = 512;
    settings.purge_delay = absl::Hours(1);
    settings.store.index_budget_bytes = size_t{2048} << 20;
    settings.store.max_spaces = 100000;
  }
  return settings;
}

std::filesystem::path DefaultDataDir() {
  if (const char* data = std::getenv("XDG_DATA_HOME"); data != nullptr && *data != '\0') {
    return std::filesystem::path(data) / "earwitness";
  }
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : ".") / ".local/share/earwitness";
}

void AddDuration(CLI::App& app, const std::string& flag, absl::Duration& value,
                 const std::string& help) {
  app.add_option_function<std::string>(
         flag, [&value, flag](const std::string& text) { value = ParseDuration(flag, text); }, help)
      ->type_name("TIME")
      ->default_str(absl::FormatDuration(value));
}

template <typename Bytes>
void AddMegabytes(CLI::App& app, const std::string& flag, Bytes& bytes, const std::string& help) {
  app.add_option_function<int64_t>(
         flag, [&bytes](int64_t megabytes) { bytes = megabytes << 20; }, help)
      ->check(CLI::Range(int64_t{0}, int64_t{1} << 40).description(""))
      ->default_str(std::to_string(bytes >> 20));
}

void Define(CLI::App& app, Invocation& invocation) {
  Settings& settings = invocation.settings;
  Store::Options& store = settings.store;
  const CLI::Validator count = CLI::Range(1, 1 << 20).description("");
  app.option_defaults()->always_capture_default();
  app.add_option("--data-dir", store.directory, "Where the memory is kept");
  app.add_option("--listen", settings.listen, "host:port or unix:/path; may be repeated")
      ->delimiter(',');
  app.add_option("--models-dir", settings.models_dir,
                 "The model pack; by default the one that was built or installed");
  app.add_option("--profile", settings.profile, "A set of defaults")
      ->check(CLI::IsMember({"hub", "server"}));
  app.add_option("--log-level", invocation.log_level, "Logs are JSON lines on standard error")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  app.add_option("--metrics-listen", settings.metrics_listen,
                 "host:port for Prometheus; off by default");

  app.option_defaults()->group("Access");
  app.add_option("--tls-cert", settings.tls_certificate, "The daemon's certificate chain, in PEM");
  app.add_option("--tls-key", settings.tls_key, "Its private key, in PEM");
  app.add_option("--tls-client-ca", settings.tls_client_ca,
                 "Require client certificates signed by this authority");
  app.add_flag("--insecure", settings.insecure, "Serve other machines even without TLS and tokens");

  app.option_defaults()->group("HTTP");
  app.add_option("--http-listen", settings.http_listen,
                 "host:port for the page and the API as JSON; off by default");
  app.add_option("--http-allow-origin", settings.http_allow_origins,
                 "Let the pages of this origin call the API; may be repeated")
      ->delimiter(',');
  app.add_option("--http-ingress", settings.http_ingress,
                 "Serve only the proxy at this IP address, which logs people in itself");
  app.add_option("--http-page-dir", settings.http_page_dir,
                 "Serve the page from this folder, in place of the built-in one")
      ->check(CLI::ExistingDirectory);

  app.option_defaults()->group("Hearing");
  app.add_option("--workers", settings.workers,
                 "Threads that hear audio; as many again answer questions")
      ->check(CLI::Range(1, 256).description(""));
  app.add_flag_function(
      "--second-opinion,!--no-second-opinion",
      [&settings](int64_t on) { settings.second_recognizer = settings.second_opinion = on > 0; },
      "Have a slower recogniser hear what the first is unsure of at once, or never; a hub "
      "otherwise does so in idle time");
  app.add_option("--sound-threshold", settings.sound_threshold,
                 "The score that a sound label needs; lower hears more, and invents more")
      ->check(CLI::Range(0.0, 1.0));

  app.option_defaults()->group("Encryption and backups");
  // An empty value, as from a variable that was never set, must not mean no encryption.
  const auto named = [](const std::string& path) { return path.empty() ? "name a file" : ""; };
  app.add_option("--key-file", store.key_file,
                 "Encrypt the store with this key, converting a plain one")
      ->check(named);
  app.add_option("--backup-dir", settings.backups.directory,
                 "Make backups in this folder on a schedule; off by default");
  AddDuration(app, "--backup-every", settings.backups.interval, "The time between those backups");
  app.add_option("--backup-keep", settings.backups.keep, "How many of them to keep")->check(count);

  app.option_defaults()->group("Several daemons");
  app.add_option("--store", store.postgres_url,
                 "Keep the memory in PostgreSQL, at postgresql://USER@HOST/DATABASE, in place of "
                 "--data-dir; needs --key-file")
      ->type_name("URL");
  app.add_option("--store-connections", store.postgres_connections,
                 "The most connections to open to it")
      ->check(CLI::Range(4, 1024).description(""));
  AddDuration(app, "--store-timeout", store.postgres_timeout,
              "How long it may be silent before calls fail");
  AddDuration(app, "--drain-delay", settings.drain_delay,
              "How long to serve on after SIGTERM, while reporting not ready");

  app.option_defaults()->group("LLM");
  app.add_option("--llm-url", settings.llm.url,
                 "An OpenAI-compatible endpoint that is sent questions and their evidence, such "
                 "as http://127.0.0.1:11434/v1; off by default");
  app.add_option("--llm-model", settings.llm.model, "The model to ask for there");
  app.add_option("--llm-key-file", settings.llm.key_file, "A file that holds its API key");
  app.add_option("--llm-tls-ca", settings.llm.tls_ca,
                 "The authorities that its certificate must come from, in PEM");
  app.add_option("--llm-options", settings.llm.options,
                 "A JSON object to merge into each request; null removes a field");
  AddDuration(app, "--llm-timeout", settings.llm.timeout,
              "How long to wait for it, before the built-in reader answers");
  app.add_option("--llm-max-calls", settings.llm.max_calls, "Requests to it in flight")
      ->check(CLI::Range(1, 1024).description(""));

  app.option_defaults()->group("New spaces");
  app.add_flag("--create-on-write,!--no-create-on-write", store.create_on_write,
               "Create a space by its first write");
  app.add_option_function<std::vector<std::string>>(
         "--retain",
         [&invocation](const std::vector<std::string>& rules) {
           for (const std::string& rule : rules) ParseRetention(rule, invocation);
         },
         "Default retention, as in words=365d, delivery=off or audio=forever; may be repeated")
      ->delimiter(',')
      ->type_name("KIND=TIME");
  app.add_flag_function(
      "--enrolled-only", [&store](int64_t on) { store.default_policy.set_enrolled_only(on > 0); },
      "By default, keep only the speech of named voices");
  AddMegabytes(app, "--space-limit-mb", store.default_storage_limit_bytes,
               "Default cap on a space's storage; 0 for none");

  app.option_defaults()->group("Limits");
  app.add_option("--max-spaces", store.max_spaces, "Spaces in the store")->check(count);
  app.add_option("--max-streams", settings.max_streams, "Open streams")->check(count);
  app.add_option("--max-streams-per-space", settings.max_streams_per_space,
                 "Open streams in one space")
      ->check(count);
  app.add_option("--max-queued-calls", settings.max_queued_calls,
                 "Questions, and writes, that may wait")
      ->check(count);
  app.add_option("--max-queued-calls-per-space", settings.max_queued_calls_per_space,
                 "Of those, in one space")
      ->check(count);
  app.add_option("--max-calls-per-second", settings.max_calls_per_second, "Calls in one space")
      ->check(count);
  AddMegabytes(app, "--index-memory-mb", store.index_budget_bytes,
               "Memory for the indexes of recently used spaces");
  AddMegabytes(app, "--min-free-disk-mb", store.free_space_floor_bytes,
               "Ingest stops below this much free disk");
  AddDuration(app, "--idle-timeout", settings.idle_timeout,
              "How long a stream may be silent or stuck");
  AddDuration(app, "--shutdown-deadline", settings.shutdown_deadline,
              "How long SIGTERM waits for utterances in flight");
  AddDuration(app, "--purge-delay", settings.purge_delay,
              "How long forgotten bytes may stay in the files");

  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    option->envname(absl::StrCat(
        "EARWITNESSD_",
        absl::StrReplaceAll(absl::AsciiStrToUpper(option->get_lnames()[0]), {{"-", "_"}})));
  }

  app.option_defaults()->group("Other")->configurable(false);
  app.set_config("--config", "", "A TOML file whose keys are these flags' names")
      ->envname("EARWITNESSD_CONFIG");
  app.config_formatter(std::make_shared<ConfigFile>());
  app.allow_config_extras(CLI::config_extras_mode::error);
  const std::vector<CLI::Option*> commands = {
      app.add_flag("--check-config", invocation.check_config,
                   "Check the settings and the model pack, and exit"),
      app.add_flag(
          "--create-operator-token", invocation.create_operator_token,
          "Print a new token that may do everything, and exit; the daemon must be stopped"),
      app.add_option("--create-key", invocation.create_key,
                     "Write a new key to this file, and exit")
          ->check(named),
      app.add_option("--change-key", invocation.change_key,
                     "Move a stopped store from --key-file to the key in this file, and exit")
          ->check(named),
      app.add_flag("--check", invocation.check, "Verify a stopped store; exits 1 on damage"),
      app.add_flag("--repair", invocation.repair,
                   "Save all that can be read of a damaged store, say what was lost, and exit"),
      app.add_flag(
          "--copy-to-postgres", invocation.copy_to_postgres,
          "Copy the stopped store in --data-dir to the empty database in --store, and exit"),
      app.add_flag("--copy-from-postgres", invocation.copy_from_postgres,
                   "Copy the store in --store to a new --data-dir, and exit")};
  for (size_t i = 2; i < commands.size(); ++i) {
    for (size_t before = 0; before < i; ++before) commands[i]->excludes(commands[before]);
  }
  app.set_version_flag("--version", std::string(DaemonVersion()));
}

// Refuses the flags that would do nothing for the kind of store that was chosen.
void CheckStoreFlags(const CLI::App& app, const Invocation& invocation) {
  const Store::Options& store = invocation.settings.store;
  if (store.directory.string().starts_with("postgresql:") ||
      store.directory.string().starts_with("postgres:")) {
    throw CLI::ValidationError("--data-dir names a folder; give a database's URL in --store");
  }
  if (invocation.create_key) return;
  if (app.count("--store") == 0) {
    for (const char* flag :
         {"--store-connections", "--store-timeout", "--copy-to-postgres", "--copy-from-postgres"}) {
      if (app.count(flag) > 0) throw CLI::ValidationError(absl::StrCat(flag, " needs --store URL"));
    }
    return;
  }
  if (const absl::Status status = CheckPostgresOptions(store); !status.ok()) {
    throw CLI::ValidationError(std::string(status.message()));
  }
  if (store.postgres_timeout > absl::Minutes(10)) {
    throw CLI::ValidationError("--store-timeout may be 10min at most");
  }
  if (invocation.copy_to_postgres || invocation.copy_from_postgres) return;
  constexpr std::pair<const char*, const char*> kOfAFolder[] = {
      {"--backup-dir", "back the database up with PostgreSQL's own tools"},
      {"--check", "--copy-from-postgres reads and verifies every value"},
      {"--repair", "restore the database from a backup"},
      {"--purge-delay", "PostgreSQL decides when deleted rows leave its files"},
      {"--min-free-disk-mb", "watch the disk of the database's own machine"}};
  for (const auto& [flag, instead] : kOfAFolder) {
    if (app.count(flag) == 0) continue;
    throw CLI::ValidationError(
        absl::StrCat(flag, " is for a store in --data-dir, and not for --store; ", instead));
  }
}

// A misplaced URL is quoted in the error, and may hold a password.
std::string WithoutUrls(std::string message) {
  RE2::GlobalReplace(&message, R"((postgres(ql)?://)[^\s]*@\S*|(postgres(ql)?://)\S*password=\S*)",
                     R"(\1\3...)");
  return message;
}

}  // namespace

std::variant<Invocation, int> ParseFlags(int argc, const char* const* argv) {
  // The first pass finds the profile, whose defaults the second then starts from.
  Invocation invocation;
  for (int pass = 0; pass < 2; ++pass) {
    invocation = {.settings = Profile(invocation.settings.profile)};
    invocation.settings.store.directory = DefaultDataDir();
    CLI::App app(
        "Earwitness remembers what a voice assistant hears, and answers from it. English only.",
        "earwitnessd");
    app.failure_message([](const CLI::App*, const CLI::Error& error) {
      return absl::StrCat(
          "earwitnessd: ",
          absl::StrReplaceAll(WithoutUrls(error.what()), {{"INI was not able to parse",
                                                           "the config file has an unknown key:"}}),
          "\n");
    });
    Define(app, invocation);
    try {
      app.parse(argc, argv);
      CheckStoreFlags(app, invocation);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
  }
  return invocation;
}

}  // namespace earwitness
