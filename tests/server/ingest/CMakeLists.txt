earwitness_test(ingest earwitness_ingest earwitness_sounds PkgConfig::opus)
