earwitness_library(planner PUBLIC earwitness_proto absl::statusor absl::time
                   PRIVATE earwitness_language earwitness_models earwitness_sounds
                           earwitness_speakers re2::re2)

# The trained heads go into the program as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS heads.txt)
file(READ heads.txt heads)
file(CONFIGURE OUTPUT heads.inc CONTENT "R\"heads(@heads@)heads\"\n" @ONLY)
target_include_directories(earwitness_planner SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
