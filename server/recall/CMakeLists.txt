add_subdirectory(language)
add_subdirectory(planner)
earwitness_library(recall PUBLIC earwitness_language earwitness_speakers
                   PRIVATE earwitness_planner earwitness_sounds PkgConfig::libutf8proc)
