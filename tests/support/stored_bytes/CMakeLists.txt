earwitness_library(stored_bytes PUBLIC earwitness_testing PRIVATE RocksDB::rocksdb-shared)
