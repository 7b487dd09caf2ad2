#include <httplib.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

#include "absl/crc/crc32c.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/http/built_in_page.h"
#include "server/http/handlers.h"

namespace earwitness::http {
namespace {

constexpr std::pair<std::string_view, std::string_view> kContentTypes[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".ico", "image/x-icon"},
    {".json", "application/json"},
    {".webmanifest", "application/manifest+json"},
    {".woff2", "font/woff2"}};

std::optional<std::string> ReadPageFile(const std::filesystem::path& folder,
                                        std::string_view name) {
  if (folder.empty()) {
    for (const PageFile& file : BuiltInPage()) {
      if (file.name == name) return std::string(file.content);
    }
    return std::nullopt;
  }
  if (name.starts_with('/') || absl::StrContains(name, "..") || absl::StrContains(name, '\0')) {
    return std::nullopt;
  }
  const std::ifstream file(folder / name, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

}  // namespace

absl::Status ServePage(const std::filesystem::path& folder, const httplib::Request& request,
                       httplib::Response& response) {
  const std::string_view path = request.path;
  const bool index = path.size() <= 1;
  const std::string_view name = index ? "index.html" : path.substr(1);
  const auto* type = std::ranges::find_if(
      kContentTypes, [&](const auto& known) { return name.ends_with(known.first); });
  std::optional<std::string> content;
  if (type != std::end(kContentTypes)) content = ReadPageFile(folder, name);
  if (!content) {
    return absl::NotFoundError(index ? "this daemon has no page; `deploy/run build` builds it in"
                                     : "there is no such file");
  }
  const std::string tag =
      absl::StrCat("\"", absl::Hex(static_cast<uint32_t>(absl::ComputeCrc32c(*content))), "-",
                   content->size(), "\"");
  response.set_header("ETag", tag);
  response.set_header("Cache-Control", "no-cache");
  if (absl::StrContains(request.get_header_value("If-None-Match"), tag)) {
    response.status = httplib::NotModified_304;
  } else {
    response.set_content(*std::move(content), std::string(type->second));
  }
  return absl::OkStatus();
}

}  // namespace earwitness::http
