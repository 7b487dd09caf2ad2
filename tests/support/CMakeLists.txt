earwitness_library(testing PUBLIC earwitness_base GTest::gmock)
target_compile_definitions(earwitness_testing PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           BINARY_DIR="${PROJECT_BINARY_DIR}")
add_subdirectory(postgres)
add_subdirectory(stored_bytes)
