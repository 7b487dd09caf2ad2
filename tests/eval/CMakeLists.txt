add_executable(relevance_features EXCLUDE_FROM_ALL relevance_features.cc)
target_link_libraries(relevance_features PRIVATE earwitness_recall_testing)
set_target_properties(relevance_features PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
