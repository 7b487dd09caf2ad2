#ifndef EARWITNESS_CLIENT_CLI_LOAD_SEED_H_
#define EARWITNESS_CLIENT_CLI_LOAD_SEED_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/load/phrases.h"
#include "client/cpp/client.h"

namespace earwitness::load {

// Fills spaces with a year of varied records, far faster than they could be heard. The daemon hears
// the bundled clips and embeds a few thousand sentences once. Each record then joins two of those
// sentences to one clip's voice, prosody and sound, a little perturbed, and goes in by `Restore`,
// which runs no model. Not thread-safe.
class Seeder {
 public:
  // Told how many more items are done. An error stops the work.
  using Progress = std::function<absl::Status(int64_t)>;

  // Stores the examples in the empty space `scratch`: enough to vary `records` records.
  static absl::StatusOr<Seeder> Create(Client client, const std::string& scratch, int64_t records,
                                       const Progress& progress);

  absl::Status Seed(const std::string& space, int64_t records, const Progress& progress);

 private:
  explicit Seeder(Client client);

  v1::ExportedRecord MakeRecord();

  Client client_;
  Random random_;
  size_t made_ = 0;
  // The space's settings and its speakers.
  std::vector<v1::ExportItem> preamble_;
  std::vector<v1::ExportedRecord> clips_;
  std::vector<v1::ExportedRecord> statements_;
  std::vector<v1::ExportedRecord> asides_;
};

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_SEED_H_
