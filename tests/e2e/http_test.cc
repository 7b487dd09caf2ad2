#include <httplib.h>

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "tests/e2e/api.h"

namespace earwitness::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Json = nlohmann::json;

const std::string kMemory = "/earwitness.v1.MemoryService/";
const std::string kAdmin = "/earwitness.v1.AdminService/";
constexpr std::string_view kCanoe =
    R"({"space": "home", "turns": [{"speaker": "Ada", "text": "The canoe is in the shed."}]})";

class HttpTest : public ::testing::Test {
 protected:
  struct Reply {
    Json json() const { return Json::parse(body); }

    int status = 0;
    std::string body;
    httplib::Response whole;
  };

  static Reply Unpack(const httplib::Result& result) {
    EXPECT_TRUE(result) << httplib::to_string(result.error());
    return result ? Reply{result->status, result->body, *result} : Reply{};
  }

  void Restart(std::vector<std::string> flags) {
    daemon_.Stop();
    flags.insert(flags.end(), {"--http-listen", address_});
    daemon_.Start(flags);
  }

  httplib::Client Connect() const {
    httplib::Client client("http://" + address_);
    client.set_read_timeout(120);
    return client;
  }
  Reply Get(const std::string& path, const httplib::Headers& headers = {}) const {
    return Unpack(Connect().Get(path, headers));
  }
  Reply Post(const std::string& path, std::string_view body, const httplib::Headers& headers = {},
             const std::string& type = "application/json") const {
    return Unpack(Connect().Post(path, headers, std::string(body), type));
  }
  std::string MakeToken(std::string_view token, const httplib::Headers& headers = {}) const {
    return Post(kAdmin + "CreateToken", absl::StrCat(R"({"token":)", token, "}"), headers)
        .json()
        .at("secret");
  }

  // Streams a clip, and returns every frame that comes back.
  static std::vector<Json> Hear(httplib::ws::WebSocketClient& socket) {
    std::vector<Json> frames;
    EXPECT_TRUE(socket.connect());
    socket.send(
        R"({"start": {"space": "home", "format": {"encoding": "ENCODING_OPUS_CONTAINER"}}})");
    socket.send(Json{{"audio", {{"data", absl::Base64Escape(ReadFile(Clip("ada-1")))}}}}.dump());
    socket.send("");
    for (std::string frame; socket.read(frame) == httplib::ws::Text;) {
      frames.push_back(Json::parse(frame));
    }
    return frames;
  }

  const std::string address_ = FreeTcpAddress();
  const std::string socket_url_ = "ws://" + address_ + kMemory + "Listen";
  Daemon daemon_{{"--http-listen", address_}};
};

TEST_F(HttpTest, ServesCallsAsJsonOrProtobufAndNamesEachError) {
  EXPECT_EQ(Get("/healthz").body, "ok\n");
  EXPECT_EQ(Get("/readyz").status, 200);
  EXPECT_EQ(Post(kMemory + "AddTurns", absl::StrCat("\xEF\xBB\xBF", kCanoe, "\r\n"), {},
                 "application/json; charset=utf-8")
                .json()["addedCount"],
            1);
  const Reply listed = Post(kMemory + "ListRecords", R"({"space": "home", "page_size": 5})");
  EXPECT_EQ(listed.json()["records"][0]["speaker"]["displayName"], "Ada");
  EXPECT_EQ(listed.whole.get_header_value("Cache-Control"), "no-store");
  v1::ListRecordsResponse binary;
  ASSERT_TRUE(binary.ParseFromString(
      Post(kMemory + "ListRecords",
           Proto<v1::ListRecordsRequest>("space: 'home'").SerializeAsString(), {},
           "application/proto")
          .body));
  EXPECT_EQ(binary.records(0).text(), "The canoe is in the shed.");

  const Reply missing = Post(kMemory + "GetRecord", R"({"space": "home", "id": "x"})");
  EXPECT_EQ(missing.status, 404);
  EXPECT_EQ(missing.json()["code"], "not_found");
  const Reply misspelt = Post(kMemory + "Ask", R"({"spaec": "home"})");
  EXPECT_EQ(misspelt.status, 400);
  EXPECT_THAT(misspelt.body, HasSubstr("spaec"));
  EXPECT_EQ(Post(kMemory + "Guess", "{}").status, 404);
  EXPECT_EQ(Post(kMemory + "Ask", "{}", {}, "text/plain").status, 415);
  EXPECT_THAT(Get(kMemory + "Ask").body, HasSubstr("needs a POST"));
  EXPECT_THAT(Post(kMemory + "Listen", "{}").body, HasSubstr("needs a WebSocket"));
  const Reply large = Post(kMemory + "AddTurns", std::string(23 << 20, ' '));
  EXPECT_THAT(large.body, HasSubstr("16 MiB"));
  EXPECT_FALSE(large.whole.has_header("Retry-After"));
}

TEST_F(HttpTest, StreamsAnExportAsTheFileThatTheCommandWrites) {
  ASSERT_EQ(Post(kMemory + "AddTurns", kCanoe).status, 200);
  const Reply download = Post(kAdmin + "Export", R"({"space": "home"})");
  EXPECT_THAT(download.whole.get_header_value("Content-Disposition"), HasSubstr("attachment"));
  EXPECT_EQ(download.body, daemon_.Cli({"export"}).out);
  EXPECT_EQ(Post(kAdmin + "Export", R"({"space": "home", "speaker": "Zed"})").status, 404);

  const std::string request = R"({"space":"home"})";
  const std::string enveloped = std::string(4, '\0') + static_cast<char>(request.size()) + request;
  const Reply connect = Post(kAdmin + "Export", enveloped, {}, "application/connect+json");
  EXPECT_THAT(connect.body,
              AllOf(HasSubstr("canoe"), ::testing::EndsWith(std::string("\2\0\0\0\2{}", 7))));
}

TEST_F(HttpTest, AWatchGetsNewRecordsAndIsToldWhenTheDaemonStops) {
  std::string lines;
  int step = 0;
  const auto take = [&](const char* data, size_t size) {
    lines.append(data, size);
    if (step == 0) {
      ++step;
      EXPECT_EQ(Post(kMemory + "AddTurns", kCanoe).status, 200);
    } else if (step == 1 && lines.find("canoe") != lines.npos) {
      ++step;
      daemon_.Stop();
    }
    return true;
  };
  EXPECT_TRUE(
      Connect().Post(kMemory + "Watch", {}, R"({"space": "home"})", "application/json", take));
  EXPECT_THAT(lines, AllOf(HasSubstr("canoe"), HasSubstr(R"({"error":{"code":"unavailable")")));
}

TEST_F(HttpTest, ListensOnAWebSocketWithTheSameTokensAndScopes) {
  const httplib::Headers root = {
      {"Authorization", "Bearer " + MakeToken(R"({"spaces": ["*"], "scopes": ["SCOPE_ADMIN"]})")}};
  const std::string writer = MakeToken(R"({"spaces": ["home"], "scopes": ["SCOPE_WRITE"]})", root);
  EXPECT_EQ(Post(kAdmin + "GetStatus", "{}").status, 401);
  EXPECT_EQ(Get("/readyz").status, 200);
  const httplib::Headers as_writer = {{"Authorization", "Bearer " + writer}};
  EXPECT_EQ(Post(kAdmin + "GetStatus", "", as_writer).json()["caller"]["scopes"][0], "SCOPE_WRITE");
  EXPECT_EQ(Post(kMemory + "ListRecords", R"({"space": "home"})", as_writer).status, 403);

  httplib::ws::WebSocketClient stranger(socket_url_);
  EXPECT_THAT(Json(Hear(stranger)).dump(), HasSubstr("unauthenticated"));
  httplib::ws::WebSocketClient browser(
      socket_url_, {{"Sec-WebSocket-Protocol", "earwitness.v1, bearer." + writer}});
  const std::vector<Json> frames = Hear(browser);
  EXPECT_EQ(browser.subprotocol(), "earwitness.v1");
  ASSERT_FALSE(frames.empty());
  EXPECT_TRUE(frames.back().contains("end")) << frames.back();
  EXPECT_THAT(Json(frames).dump(), AllOf(HasSubstr("transcript"), HasSubstr("stored")));
  EXPECT_THAT(Post(kMemory + "ListRecords", R"({"space": "home"})", root).body, HasSubstr("text"));

  httplib::ws::WebSocketClient garbled(socket_url_, as_writer);
  ASSERT_TRUE(garbled.connect());
  garbled.send("{");
  std::string frame;
  ASSERT_EQ(garbled.read(frame), httplib::ws::Text);
  EXPECT_THAT(frame, HasSubstr("is no ListenRequest"));
  EXPECT_THAT(daemon_.log(), Not(HasSubstr(writer)));
}

TEST_F(HttpTest, RefusesOtherSitesUnlessAFlagNamesThem) {
  const std::string status = kAdmin + "GetStatus";
  const httplib::Headers foreign = {{"Origin", "https://app.example"}};
  EXPECT_EQ(Post(status, "{}", {{"Origin", "http://" + address_}}).status, 200);
  EXPECT_EQ(Post(status, "{}", {{"Host", "localhost:1"}}).status, 200);
  EXPECT_EQ(Post(status, "{}", foreign).status, 403);
  EXPECT_EQ(Post(status, "{}", {{"Origin", "null"}}).status, 403);
  EXPECT_EQ(Post(status, "{}", {{"Host", "app.example"}, {"Origin", "http://app.example"}}).status,
            403);
  EXPECT_FALSE(httplib::ws::WebSocketClient(socket_url_, foreign).connect());

  Restart({"--http-allow-origin", "https://App.example/"});
  EXPECT_EQ(Post(status, "{}", foreign).whole.get_header_value("Access-Control-Allow-Origin"),
            "https://app.example");
  EXPECT_THAT(Unpack(Connect().Options(status, foreign))
                  .whole.get_header_value("Access-Control-Allow-Headers"),
              HasSubstr("Authorization"));
  EXPECT_EQ(Post(status, "{}", {{"Origin", "https://other.example"}}).status, 403);

  Restart({"--http-ingress", "127.0.0.1"});
  const Reply proxied =
      Post(status, "{}", {{"Host", "hub.example"}, {"Origin", "https://hub.example"}});
  EXPECT_EQ(proxied.status, 200);
  EXPECT_THAT(proxied.whole.get_header_value("Content-Security-Policy"),
              HasSubstr("frame-ancestors 'self'"));
  EXPECT_EQ(Post(status, "{}", foreign).status, 403);
}

TEST_F(HttpTest, ServesThePagesFilesAndNoOthersUnderAStrictPolicy) {
  const std::filesystem::path folder = daemon_.scratch() / "page";
  std::filesystem::create_directory(folder);
  WriteFile(folder / "index.html", "<p>Hello</p>");
  WriteFile(daemon_.scratch() / "beside.txt", "beside");
  Restart({"--http-page-dir", folder});
  const Reply page = Get("/");
  EXPECT_EQ(page.body, "<p>Hello</p>");
  EXPECT_THAT(page.whole.get_header_value("Content-Security-Policy"),
              AllOf(HasSubstr("default-src 'none'"), HasSubstr("frame-ancestors 'none'")));
  EXPECT_EQ(Get("/", {{"If-None-Match", page.whole.get_header_value("ETag")}}).status, 304);
  EXPECT_EQ(Get("/../beside.txt").status, 404);
}

TEST_F(HttpTest, KeepsToTheSameTlsRules) {
  const auto refusal = [&](const std::vector<std::string>& flags) {
    std::vector<std::string> command = daemon_.Command(flags);
    command.emplace_back("--check-config");
    return Process(command).Wait().err;
  };
  EXPECT_THAT(refusal({"--http-listen", "0.0.0.0:0"}), HasSubstr("--tls-cert"));
  EXPECT_THAT(refusal({"--http-listen", "7380"}), HasSubstr("--http-listen"));
  EXPECT_THAT(refusal({"--http-listen", address_, "--http-allow-origin", "*"}),
              HasSubstr("one origin"));

  const auto [certificate, key] = MakeCertificate(daemon_.scratch() / "daemon");
  Restart({"--tls-cert", certificate, "--tls-key", key});
  EXPECT_FALSE(Connect().Get("/healthz"));
  httplib::ws::WebSocketClient socket("wss://localhost" + address_.substr(address_.find(':')) +
                                      kMemory + "Listen");
  socket.set_ca_cert_path(certificate);
  EXPECT_THAT(Json(Hear(socket)).dump(), AllOf(HasSubstr("stored"), HasSubstr(R"({"end":{}})")));

  const auto [client_certificate, client_key] = MakeCertificate(daemon_.scratch() / "client");
  Restart({"--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", client_certificate});
  httplib::Client known("https://" + address_, client_certificate, client_key);
  httplib::Client unknown("https://" + address_);
  known.set_ca_cert_path(certificate);
  unknown.set_ca_cert_path(certificate);
  EXPECT_EQ(Unpack(known.Get("/healthz")).status, 200);
  EXPECT_FALSE(unknown.Get("/healthz"));
}

}  // namespace
}  // namespace earwitness::testing
