earwitness_test(models earwitness_models PkgConfig::sndfile)
