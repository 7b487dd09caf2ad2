earwitness_library(control PUBLIC earwitness_proto earwitness_storage earwitness_speakers
                   PRIVATE earwitness_models earwitness_recall)
