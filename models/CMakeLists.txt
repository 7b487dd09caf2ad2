add_subdirectory(runtime)
add_subdirectory(speech)
add_subdirectory(voice)
add_subdirectory(prosody)
add_subdirectory(sound)
add_subdirectory(text)
earwitness_library(models PUBLIC earwitness_model_runtime earwitness_speech_models
                           earwitness_voice_models earwitness_prosody earwitness_sound_models
                           earwitness_text_models)
