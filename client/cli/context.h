#ifndef EARWITNESS_CLIENT_CLI_CONTEXT_H_
#define EARWITNESS_CLIENT_CLI_CONTEXT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"
#include "proto/support/status_macros.h"

namespace earwitness::cli {

// What a running command works with: its arguments, the connection and the program's options.
class Context {
 public:
  // The options that come before any command.
  static std::vector<Option> Options();
  static absl::StatusOr<Context> Create(Arguments arguments);

  const Arguments& arguments() const { return arguments_; }
  const Client& client() const { return client_; }
  const Client::Options& client_options() const { return client_options_; }
  const std::string& space() const { return space_; }
  const std::string& zone_name() const { return zone_name_; }
  absl::TimeZone zone() const { return zone_; }
  bool json() const { return arguments_.Has("--json"); }

  // Each reads one option, and its error names that option. A time may also be `now`, `today`,
  // `yesterday` or a span ago, such as `2h ago`; the option must have been given.
  absl::StatusOr<absl::Time> Time(std::string_view key) const;
  absl::StatusOr<absl::Duration> Span(std::string_view key, absl::Duration otherwise) const;
  absl::StatusOr<int32_t> Integer(std::string_view key, int32_t otherwise, int32_t least,
                                  int32_t most) const;
  absl::StatusOr<double> Number(std::string_view key, double otherwise, double least,
                                double most) const;

  // Prints `reply` as JSON if that was asked for, and otherwise calls `for_people`.
  absl::Status Print(const google::protobuf::Message& reply,
                     const std::function<void()>& for_people) const;
  absl::Status Print(const google::protobuf::Message& reply, std::string_view sentence) const;

  // Asks before something that cannot be undone, unless `--yes` was given.
  absl::Status RequireConsent(std::string_view question) const;

 private:
  Context(Arguments arguments, Client::Options client_options, Client client);

  Arguments arguments_;
  Client::Options client_options_;
  Client client_;
  std::string space_;
  std::string zone_name_;
  absl::TimeZone zone_;
};

// Puts "`where`: " before an error's message.
absl::Status Within(std::string_view where, const absl::Status& status);

// One line of proto3 JSON with the proto's own field names. `whole` adds the fields that are empty.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool whole);
absl::Status FromJson(std::string_view json, google::protobuf::Message& message);

// Follows a list call's pages, and returns them as one reply.
template <typename Request, typename Response>
absl::StatusOr<Response> AllPages(const Client& client,
                                  absl::StatusOr<Response> (Client::*list)(const Request&) const,
                                  Request request) {
  constexpr int kLargestPage = 1000;
  request.set_page_size(kLargestPage);
  Response all;
  do {
    ASSIGN_OR_RETURN(const Response page, (client.*list)(request));
    all.MergeFrom(page);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  all.clear_next_page_token();
  return all;
}

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_CONTEXT_H_
