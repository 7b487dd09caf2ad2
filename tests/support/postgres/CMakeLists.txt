earwitness_library(test_postgres PUBLIC earwitness_testing PRIVATE PkgConfig::libpq)
target_compile_options(earwitness_test_postgres PRIVATE -O0)
