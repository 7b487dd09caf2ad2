foreach(folder audio english sounds delivery speakers ingest recall spaces records access rpc http)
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
