add_subdirectory(planner)
earwitness_library(recall PUBLIC earwitness_english earwitness_models earwitness_sounds
                           earwitness_planner earwitness_speakers
                   PRIVATE PkgConfig::libutf8proc)
foreach(stage select read told answer search)
  earwitness_sources(earwitness_recall ${stage})
endforeach()
