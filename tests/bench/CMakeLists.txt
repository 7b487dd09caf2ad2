# Each NAME_bench.cc is a program, build/tests/bin/NAME_bench, built only when asked for.
function(earwitness_bench name)
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${name}_bench.cc)
  target_link_libraries(${name}_bench PRIVATE ${ARGN})
  set_target_properties(${name}_bench PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

earwitness_bench(models earwitness_models earwitness_testing benchmark::benchmark PkgConfig::sndfile)
earwitness_bench(transcribe earwitness_models)
earwitness_bench(plan earwitness_planner earwitness_models)
earwitness_bench(recall earwitness_recall_testing nlohmann_json::nlohmann_json)
