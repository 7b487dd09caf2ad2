earwitness_library(http PUBLIC earwitness_rpc
                   PRIVATE earwitness_rpc_protos nlohmann_json::nlohmann_json spdlog::spdlog
                           earwitness_httplib absl::crc32c)
# Optimising the HTTP library would triple the time to compile it, and a call's work lies elsewhere.
target_compile_options(earwitness_http PRIVATE -O0)

# The page goes into the program, so that an installed one needs no other file.
set(EARWITNESS_PAGE_DIR ${PROJECT_BINARY_DIR}/page CACHE PATH "The page's built files")
file(GLOB_RECURSE files CONFIGURE_DEPENDS ${EARWITNESS_PAGE_DIR}/*)
add_custom_command(OUTPUT built_in_page.cc DEPENDS embed.cmake ${files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${EARWITNESS_PAGE_DIR} "-DFILES=${files}"
                           -DOUTPUT=built_in_page.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
target_sources(earwitness_http PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_page.cc)
