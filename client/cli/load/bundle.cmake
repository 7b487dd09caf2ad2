# A script that writes OUTPUT, which defines what bundled.h declares. CLIPS is a list of
# SPEAKER=FILE.
set(entries "")
foreach(clip IN LISTS CLIPS)
  string(REGEX MATCH "^([^=]+)=(.+)$" _ ${clip})
  set(speaker ${CMAKE_MATCH_1})
  file(READ ${CMAKE_MATCH_2} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND entries "    {\"${speaker}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"client/cli/load/bundled.h\"
namespace earwitness::load {
using namespace std::string_view_literals;
std::vector<BundledClip> BundledClips() {
  return {
${entries}  };
}
}
")
