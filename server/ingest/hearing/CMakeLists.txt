earwitness_library(hearing PUBLIC earwitness_ingest_common earwitness_audio earwitness_sounds
                   PRIVATE earwitness_english)
