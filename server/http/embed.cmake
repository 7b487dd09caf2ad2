# A script that writes OUTPUT, which defines what built_in_page.h declares, from FILES in FOLDER.
set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name ${FOLDER} ${path})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "    {\"${name}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/http/built_in_page.h\"
namespace earwitness::http {
using namespace std::string_view_literals;
std::vector<PageFile> BuiltInPage() {
  return {
${entries}  };
}
}
")
