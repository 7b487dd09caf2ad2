earwitness_library(planner PUBLIC earwitness_proto absl::statusor absl::time
                   PRIVATE earwitness_english earwitness_models earwitness_sounds
                           earwitness_speakers re2::re2)
