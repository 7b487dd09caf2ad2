# `deploy/run test-long fuzz` builds the program, with Clang. This keeps it compiling and linted.
add_library(audio_fuzzer OBJECT audio_fuzzer.cc)
target_link_libraries(audio_fuzzer PRIVATE earwitness_audio earwitness_client PkgConfig::ogg)
target_compile_options(audio_fuzzer PRIVATE -O0)
