// A two-way stream over a WebSocket: one message in each frame, JSON in text or protobuf in binary.

#include <httplib.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/http/handlers.h"

namespace earwitness::http {
namespace {

constexpr std::string_view kSubprotocol = "earwitness.v1";

class SocketCall {
 public:
  SocketCall(grpc::Channel& channel, const Method& method, const std::string& authorization,
             httplib::ws::WebSocket& socket)
      : method_(method), socket_(socket), call_(channel, method, authorization) {}

  void Run() {
    const std::jthread requests([this] { PassRequests(); });
    while (const Message* reply = call_.Read()) {
      const Codec codec = codec_;
      const absl::StatusOr<std::string> frame = Encode(*reply, codec);
      if (!frame.ok()) Refuse(frame.status()).IgnoreError();
      const bool sent =
          frame.ok() && (codec == Codec::kJson ? socket_.send(*frame)
                                               : socket_.send(frame->data(), frame->size()));
      if (!sent) call_.Cancel();
    }
    const absl::Status outcome = call_.Finish();
    EndSocket(Refuse(outcome), socket_);
  }

 private:
  // Reads until the socket closes, and so answers pings even after the input has ended.
  void PassRequests() {
    bool first = true;
    std::string frame;
    while (const httplib::ws::ReadResult kind = socket_.read(frame)) {
      const Codec codec = kind == httplib::ws::Text ? Codec::kJson : Codec::kProto;
      if (std::exchange(first, false)) codec_ = codec;
      const absl::StatusOr<std::unique_ptr<Message>> request = Decode(method_, codec, frame);
      if (!request.ok()) Refuse(request.status()).IgnoreError();
      // A bad frame ends the input as an empty one does, so what came before it is stored.
      if (frame.empty() || !request.ok()) {
        call_.WritesDone();
      } else {
        call_.Write(**request);
      }
    }
    call_.Cancel();
  }

  // Returns the first error of all.
  absl::Status Refuse(const absl::Status& status) {
    const absl::MutexLock lock(mutex_);
    refusal_.Update(status);
    return refusal_;
  }

  const Method& method_;
  httplib::ws::WebSocket& socket_;
  BridgedCall call_;
  std::atomic<Codec> codec_ = Codec::kJson;

  absl::Mutex mutex_;
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::string ChooseSubprotocol(const std::vector<std::string>& offered) {
  return std::string(std::ranges::count(offered, kSubprotocol) > 0 ? kSubprotocol : "");
}

std::string SocketAuthorization(const httplib::Request& request) {
  const std::string offered = request.get_header_value("Sec-WebSocket-Protocol");
  for (std::string_view protocol : absl::StrSplit(offered, ',')) {
    protocol = absl::StripAsciiWhitespace(protocol);
    if (absl::ConsumePrefix(&protocol, "bearer.")) return absl::StrCat("Bearer ", protocol);
  }
  return request.get_header_value("Authorization");
}

void ServeSocket(const std::shared_ptr<grpc::Channel>& channel, const Method& method,
                 const std::string& authorization, httplib::ws::WebSocket& socket) {
  SocketCall(*channel, method, authorization, socket).Run();
}

void EndSocket(const absl::Status& status, httplib::ws::WebSocket& socket) {
  socket.send(status.ok() ? R"({"end":{}})" : absl::StrCat("{\"error\":", ErrorJson(status), "}"));
  socket.close();
}

}  // namespace earwitness::http
