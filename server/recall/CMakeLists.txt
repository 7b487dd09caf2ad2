add_subdirectory(planner)
earwitness_library(recall PUBLIC earwitness_english earwitness_models earwitness_sounds
                           earwitness_speakers
                   PRIVATE earwitness_planner PkgConfig::libutf8proc)
file(GLOB stages CONFIGURE_DEPENDS select/*.cc read/*.cc answer/*.cc search/*.cc)
target_sources(earwitness_recall PRIVATE ${stages})
