#ifndef EARWITNESS_CLIENT_CLI_INGESTER_H_
#define EARWITNESS_CLIENT_CLI_INGESTER_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/context.h"
#include "client/cli/folder.h"
#include "client/cli/ledger.h"
#include "client/cpp/audio_source.h"

namespace earwitness::cli {

struct Recording {
  static absl::StatusOr<Recording> Named(const std::string& path);
  static absl::StatusOr<Recording> Found(const FoundFile& found, const Ledger& ledger);

  std::string path;
  AudioFile file;
  // When it began, by its own metadata or by when its file was last written.
  std::optional<absl::Time> began;
  // For one that was found in a folder.
  std::optional<Ledger::Entry> entry;
};

// Streams recordings to the daemon one after another, and adds up what became of them.
class Ingester {
 public:
  // Those with no time of their own follow one another from `first`, as all do if `start` has a
  // time. `ledger` is needed only for recordings from folders.
  Ingester(const Context& context, v1::ListenStart start, absl::Time first, Ledger* ledger)
      : context_(context),
        start_(std::move(start)),
        next_(first),
        next_id_(first),
        ledger_(ledger) {}

  // Prints the recording's notices. INVALID_ARGUMENT is a fault of this recording alone. `title`
  // names it in the line of progress.
  absl::Status Hear(Recording recording, const std::string& title);

  // The records, in order of time, and the counts since the last call.
  v1::AddTurnsResponse TakeTotals();

 private:
  struct Outcome {
    v1::AddTurnsResponse counts;
    v1::ListenProgress progress;
  };

  absl::StatusOr<Outcome> Stream(v1::ListenStart start, AudioSource& source,
                                 const std::string& progress) const;

  const Context& context_;
  const v1::ListenStart start_;
  absl::Time next_;
  // The time in the id of the next named file.
  absl::Time next_id_;
  Ledger* const ledger_;
  v1::AddTurnsResponse totals_;
  absl::Duration decoded_;
};

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_INGESTER_H_
