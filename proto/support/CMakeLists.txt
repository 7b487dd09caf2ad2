add_library(earwitness_base INTERFACE)
target_include_directories(earwitness_base INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(earwitness_base INTERFACE absl::status absl::statusor absl::strings
                      absl::str_format absl::time absl::span absl::synchronization
                      absl::flat_hash_map absl::flat_hash_set absl::btree absl::random_random)
