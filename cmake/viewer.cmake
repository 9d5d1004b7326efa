# Embeds the viewer's files as they are: viewer_files.inc has a {path, text} row for each.
set(viewer ${PROJECT_SOURCE_DIR}/viewer)
file(GLOB_RECURSE viewer_files CONFIGURE_DEPENDS RELATIVE ${viewer}
     ${viewer}/src/*.js ${viewer}/style/*.css ${viewer}/vendor/*.js ${viewer}/vendor/LICENSE)
set(rows "")
foreach(path page.html ${viewer_files})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viewer}/${path})
  file(READ ${viewer}/${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${digits}")
  string(APPEND rows "{\"${path}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${GENERATED}/viewer_files.inc CONTENT "${rows}")

# For b64_ntop().
target_link_libraries(quern_core PUBLIC resolv)
