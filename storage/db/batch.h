#ifndef EARWITNESS_STORAGE_DB_BATCH_H_
#define EARWITNESS_STORAGE_DB_BATCH_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "google/protobuf/message_lite.h"
#include "storage/db/keys.h"

namespace earwitness {

// Writes that commit together, in order.
class Batch {
 public:
  enum class Action { kPut, kDelete, kAddSpace, kDeleteSpace };
  struct Step {
    Action action;
    // For a whole space, its prefix.
    std::string key;
    std::string value;
  };

  void Put(std::string_view key, std::string value) {
    Add({Action::kPut, std::string(key), std::move(value)});
  }
  void Put(std::string_view key, const google::protobuf::MessageLite& value) {
    Put(key, value.SerializeAsString());
  }
  void Delete(std::string_view key) { Add({Action::kDelete, std::string(key)}); }
  // Comes before a space's first value. In a sealed store, it makes the space's key.
  void AddSpace(uint64_t space) { Add({Action::kAddSpace, SpacePrefix(space)}); }
  // Deletes all of a space's values, and its key.
  void DeleteSpace(uint64_t space) { Add({Action::kDeleteSpace, SpacePrefix(space)}); }
  void Add(Step step) {
    bytes_ += step.key.size() + step.value.size();
    steps_.push_back(std::move(step));
  }

  const std::vector<Step>& steps() const { return steps_; }
  size_t bytes() const { return bytes_; }

 private:
  std::vector<Step> steps_;
  size_t bytes_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_BATCH_H_
