#ifndef EARWITNESS_STORAGE_CLUSTER_CLUSTER_H_
#define EARWITNESS_STORAGE_CLUSTER_CLUSTER_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/store.h"

namespace earwitness {

namespace postgres {
class Session;
class Transaction;
struct Commit;
struct News;
struct SealedHead;
struct SpaceRow;
}  // namespace postgres

class Presences;
struct Effects;

// Where a space stood in the database. All zeros if it did not exist.
struct Moment {
  uint64_t space = 0;
  int64_t version = 0;
  int64_t forgets = 0;

  // Whether something that the space held at `before` has been forgotten or deleted.
  bool ForgotSince(const Moment& before) const {
    return before.space != 0 && (space != before.space || forgets != before.forgets);
  }
};

// Has `store` show all that was committed before now to the tokens, and to the space `name` unless
// that is empty. It takes one round trip if nothing has changed. A store in a folder needs none of
// this, and gives zeros. The caller must hold no view.
absl::StatusOr<Moment> Refresh(Store& store, std::string_view name);

// The part of a `Store` in PostgreSQL that keeps it in step with the other stores there. Its spaces
// are caches, each at a known version. Thread-safe.
class Cluster {
 public:
  ~Cluster();

  absl::StatusOr<Moment> Refresh(std::string_view name);
  // Has `Store::Spaces` list every space, as it is now.
  absl::Status RefreshAll();
  // Refreshes the tokens and these spaces, and shares the age clock and the presences. One thread
  // should call it a few times a second.
  absl::Status Poll(const std::vector<std::string>& names);
  // Why the server is away, or empty. It names hosts, so it is for the operator alone.
  std::string trouble() const;
  // How many reads of the database have failed.
  int64_t failed_reads() const;

  // A space's turn with one daemon's janitor.
  struct Chore {
    Space& space;
    // No janitor has looked through it for `look_every`.
    bool look = false;
    // The text model is that of the janitor that started last, so it may embed text again.
    bool embed = false;
  };
  // Visits some of the spaces that have something to expire, to look through or to embed, less
  // those that another janitor has. One thread at a time may call it.
  absl::Status ForEachChore(std::string_view text_model_id, absl::Duration look_every,
                            absl::FunctionRef<void(const Chore&)> visit);

  Presences& presences() { return *presences_; }

 private:
  friend class Space;
  friend class Store;
  using Version = std::pair<int64_t, int64_t>;
  using Transaction = std::unique_ptr<postgres::Transaction>;

  Cluster(Store& store, postgres::Session& session);

  // These serve the `Store` methods of the same names.
  static absl::StatusOr<std::unique_ptr<Store>> Open(Store::Options options);
  absl::Status Add(std::string_view name, stored::Settings settings, bool on_purpose);
  absl::Status Delete(std::string_view name, bool keep_out);
  absl::Status ChangeKey(const std::filesystem::path& key_file);
  int64_t DiskBytes();
  // Once a minute, it has the caches that no call has touched drop what was forgotten elsewhere.
  absl::Status Tend();
  absl::Status SaveClock();

  // Adds the space to the store's own, if the database has it. Null if not.
  absl::StatusOr<std::shared_ptr<Space>> Meet(std::string_view name);
  absl::StatusOr<std::shared_ptr<Space>> Meet(const postgres::SealedHead& sealed);
  std::shared_ptr<Space> IfMet(std::string_view name) const;
  absl::StatusOr<std::vector<postgres::SpaceRow>> RefreshNamed(
      const std::vector<std::string>& names);
  // Catches up, unless the space is at `seen`. That it has been deleted is no error.
  absl::Status CatchUp(Space& space, const postgres::SpaceRow* seen);

  // For each of these, the caller holds the space's `writer_`.
  // Brings the head up to date, and holds the database steady for loading the index.
  absl::StatusOr<Transaction> BeginLoad(Space& space);
  // Brings the index up to date, and keeps other daemons from writing until the next `Write`.
  absl::StatusOr<Transaction> BeginWrite(Space& space);
  // Returns the new version, which the caller gives the space once its index shows the effects.
  absl::StatusOr<Version> Write(Space& space, LoadedSpace& loaded, Effects& effects);
  // For a batch that is no `Change`.
  absl::Status Write(Space& space, const Batch& batch);
  absl::Status WriteNothing(const Space& space);
  // Reads at once what applying `change` would read key by key.
  absl::Status Prefetch(uint64_t space, const stored::Change& change);
  absl::StatusOr<postgres::Commit> Prepare(Space& space, const stored::Head& head,
                                           const Batch& batch);
  absl::Status Finish(Space& space, postgres::Commit commit);
  absl::Status Absorb(Space& space, const postgres::News& news);
  absl::Status Retire(Space& space);
  // The id under which a name is kept out, or 0. It needs the system space's turn.
  absl::StatusOr<uint64_t> KeptOutId(std::string_view name);

  static Version VersionOf(const Space& space);
  // Moves the ids and the age clock past those of the space's last writer.
  void Follow(const postgres::SpaceRow& row);

  Store& store_;
  postgres::Session& session_;
  const std::unique_ptr<Presences> presences_;
  bool adopted_text_model_ = false;
  int64_t next_tend_stamp_ = 0;
  // Guarded by the system space's `writer_`. The sequence is the one at which they were read.
  absl::flat_hash_map<std::string, uint64_t> kept_out_;
  std::optional<uint64_t> kept_out_sequence_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_CLUSTER_CLUSTER_H_
