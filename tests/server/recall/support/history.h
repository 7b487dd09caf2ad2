#ifndef EARWITNESS_TESTS_SERVER_RECALL_SUPPORT_HISTORY_H_
#define EARWITNESS_TESTS_SERVER_RECALL_SUPPORT_HISTORY_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/v1/recall.pb.h"
#include "models/models.h"
#include "server/recall/recall.h"
#include "storage/store.h"

namespace earwitness::testing {

// The test pack, loaded once.
const Models& RecallModels();

struct Turn {
  // `2026-03-01T09:00:00`, in the history's time zone.
  std::string at;
  // A name, `assistant`, `media`, or empty for nobody known.
  std::string speaker;
  // Empty for a sound with no speech.
  std::string text;
  std::vector<std::string> delivery;
  std::vector<std::string> sounds;
  // Empty: one session for each day.
  std::string session;
  std::string device;
  bool query = false;
};

// One space in a real store, filled with labelled turns. It crashes on any error of its own.
class History {
 public:
  explicit History(std::string_view zone = "UTC");
  ~History();

  absl::Time Time(std::string_view local) const;
  VoiceId Voice(const std::string& name);
  // The record of a turn, to be changed and then put.
  stored::Record Make(const Turn& turn);
  void Put(std::vector<stored::Record> records);
  // Returns the ids of the records.
  std::vector<std::string> Add(absl::Span<const Turn> turns);
  void Write(stored::Change change);
  SpaceView View();
  // Closes the store. Opens it again, sealing it if `seal` is set or was before.
  void Close();
  void Open(bool seal);
  Store& store() { return *store_; }

  // The requests are in the text format of protocol buffers. Questions are asked at the end of
  // 2026.
  absl::StatusOr<v1::AskResponse> Ask(std::string_view request, const Visibility& visibility = {});
  absl::StatusOr<v1::AskResponse> Ask(const v1::AskRequest& request,
                                      const Visibility& visibility = {});
  absl::StatusOr<v1::SearchResponse> Search(std::string_view request,
                                            const Visibility& visibility = {},
                                            const HeardQuery* heard = nullptr);
  // The answer's values with `|` between them, or the abstention's reason, or the error.
  std::string Answer(std::string_view request, const Visibility& visibility = {});

 private:
  struct Folder;

  const std::unique_ptr<Folder> folder_;
  absl::TimeZone zone_;
  std::unique_ptr<Store> store_;
  std::shared_ptr<Space> space_;
  absl::flat_hash_map<std::string, VoiceId> voices_;
};

std::string Summarize(const absl::StatusOr<v1::AskResponse>& response);

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SERVER_RECALL_SUPPORT_HISTORY_H_
