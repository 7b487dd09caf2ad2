foreach(folder audio english sounds delivery speakers ingest recall spaces records access rpc)
  add_subdirectory(${folder})
endforeach()

earwitness_library(daemon PUBLIC earwitness_rpc
                   PRIVATE earwitness_models CLI11::CLI11 spdlog::spdlog nlohmann_json::nlohmann_json
                           absl::log_initialize absl::log_globals absl::log_sink_registry)
# Parsing flags needs no optimiser, which would triple its compile time.
set_source_files_properties(flags.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(earwitnessd main.cc)
target_link_libraries(earwitnessd PRIVATE earwitness_daemon earwitness_models spdlog::spdlog)
install(TARGETS earwitnessd COMPONENT programs)
