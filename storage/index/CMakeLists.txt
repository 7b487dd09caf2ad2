earwitness_library(index PUBLIC earwitness_base earwitness_stored
                   PRIVATE faiss absl::crc32c PkgConfig::libutf8proc)
# GCC vectorises the int8 loops only at -O3.
target_compile_options(earwitness_index PRIVATE -O3)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(earwitness_index PRIVATE -mpopcnt)
endif()
