# Embeds the flame graph's script, as the bytes of an array initialiser.
set(script ${PROJECT_SOURCE_DIR}/src/formats/svg/flame_graph.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(READ ${script} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT ${GENERATED}/flame_graph_script.inc CONTENT "${bytes}\n")
