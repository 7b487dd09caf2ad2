earwitness_library(ingest PUBLIC earwitness_audio earwitness_models earwitness_speakers
                   PRIVATE earwitness_sounds)
