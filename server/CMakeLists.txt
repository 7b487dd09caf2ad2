# The HTTP library is one header, and the linker keeps one copy of each function, so every folder
# must set it up alike. Not every server answers `Expect: 100-continue`, so its client sends none.
add_library(earwitness_httplib INTERFACE)
target_link_libraries(earwitness_httplib INTERFACE OpenSSL::SSL)
target_compile_definitions(earwitness_httplib INTERFACE CPPHTTPLIB_OPENSSL_SUPPORT
                           CPPHTTPLIB_LISTEN_BACKLOG=256 CPPHTTPLIB_EXPECT_100_THRESHOLD=0)

foreach(folder audio english sounds delivery speakers ingest recall llm spaces records access rpc http)
  add_subdirectory(${folder})
endforeach()

earwitness_library(daemon PUBLIC earwitness_rpc
                   PRIVATE earwitness_models CLI11::CLI11 spdlog::spdlog nlohmann_json::nlohmann_json
                           absl::log_initialize absl::log_globals absl::log_sink_registry)
target_link_libraries(earwitness_daemon PRIVATE tomlplusplus::tomlplusplus re2::re2)
# Parsing flags needs no optimiser, which would triple its compile time.
target_compile_options(earwitness_daemon PRIVATE -O0)
# These run once for a call or an utterance, and leave the heavy work to other targets.
foreach(name access ingest ingest_commit ingest_common ingest_stream records rpc spaces)
  target_compile_options(earwitness_${name} PRIVATE -O1)
endforeach()

add_executable(earwitnessd main.cc)
target_link_libraries(earwitnessd PRIVATE earwitness_daemon earwitness_http earwitness_models spdlog::spdlog)
target_compile_options(earwitnessd PRIVATE -O0)
install(TARGETS earwitnessd COMPONENT programs)
