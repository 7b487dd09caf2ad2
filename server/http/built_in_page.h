#ifndef EARWITNESS_SERVER_HTTP_BUILT_IN_PAGE_H_
#define EARWITNESS_SERVER_HTTP_BUILT_IN_PAGE_H_

#include <string_view>
#include <vector>

namespace earwitness::http {

struct PageFile {
  std::string_view name;
  std::string_view content;
};

// The files that the page's build had made when the daemon was compiled.
std::vector<PageFile> BuiltInPage();

}  // namespace earwitness::http

#endif  // EARWITNESS_SERVER_HTTP_BUILT_IN_PAGE_H_
