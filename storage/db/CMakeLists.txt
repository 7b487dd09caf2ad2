earwitness_library(db PUBLIC earwitness_base earwitness_stored
                   PRIVATE RocksDB::rocksdb-shared PkgConfig::libsodium absl::crc32c)
