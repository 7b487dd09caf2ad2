earwitness_library(load PUBLIC earwitness_client)
target_compile_options(earwitness_load PRIVATE -O1)

# The synthetic speech goes into the program, so that an installed one needs no other file.
set(folder ${CMAKE_CURRENT_SOURCE_DIR}/clips)
set(clips ada=${folder}/whisper.opus dov=${folder}/shout.opus
          emil=${folder}/speech-over-drill.opus)
foreach(speaker ada bea cleo dov emil finn)
  foreach(number RANGE 1 5)
    list(APPEND clips ${speaker}=${folder}/${speaker}-${number}.opus)
  endforeach()
endforeach()
list(TRANSFORM clips REPLACE "^[a-z]+=(.+)" "\\1" OUTPUT_VARIABLE files)
add_custom_command(OUTPUT bundled.cc DEPENDS bundle.cmake ${files} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DCLIPS=${clips}" -DOUTPUT=bundled.cc
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake)
target_sources(earwitness_load PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/bundled.cc)
