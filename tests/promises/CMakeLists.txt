# Each release's library.cc uses the C++ library as it was then. The test is that they all compile.
file(GLOB uses CONFIGURE_DEPENDS releases/*/library.cc)
add_library(released_library_uses OBJECT ${uses})
target_include_directories(released_library_uses PRIVATE ${PROJECT_BINARY_DIR}/installed)
target_link_libraries(released_library_uses PRIVATE earwitness_client)
target_compile_options(released_library_uses PRIVATE -O0)
