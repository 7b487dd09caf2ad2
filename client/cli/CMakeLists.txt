add_subdirectory(load)
earwitness_library(cli PUBLIC earwitness_client
                   PRIVATE earwitness_load CLI11::CLI11 nlohmann_json::nlohmann_json
                           PkgConfig::libutf8proc)
# The command spends its time waiting for the daemon, and this halves the time to compile it.
target_compile_options(earwitness_cli PRIVATE -O1)
target_compile_definitions(earwitness_cli PRIVATE EARWITNESS_VERSION="${PROJECT_VERSION}")

add_executable(earwitness main.cc)
target_compile_options(earwitness PRIVATE -O0)
target_link_libraries(earwitness PRIVATE earwitness_cli absl::log_globals absl::log_initialize)
