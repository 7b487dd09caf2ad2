add_subdirectory(language)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/planner/CMakeLists.txt)
  add_subdirectory(planner)
endif()
