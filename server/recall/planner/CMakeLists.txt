earwitness_library(planner PUBLIC earwitness_proto absl::statusor absl::time
                   PRIVATE earwitness_english earwitness_models earwitness_sounds
                           earwitness_speakers re2::re2)

# The trained heads go into the program as a string.
set(weights ${PROJECT_SOURCE_DIR}/models/weights/planner_heads.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${weights})
file(READ ${weights} heads)
file(CONFIGURE OUTPUT heads.inc CONTENT "R\"heads(@heads@)heads\"\n" @ONLY)
target_include_directories(earwitness_planner SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
