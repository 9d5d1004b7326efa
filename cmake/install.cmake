# The installed tree. quern finds its parts relative to bin/quern, so the folders below are fixed
# and the tree works wherever it is moved.
file(GLOB describe_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/packaging/describe/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe quern_core)

set(DESCRIBED ${PROJECT_BINARY_DIR}/described)
add_custom_command(
  OUTPUT ${DESCRIBED}/man1/quern.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${DESCRIBED}
  COMMAND ${CMAKE_COMMAND} -E make_directory
          ${DESCRIBED}/man1 ${DESCRIBED}/bash ${DESCRIBED}/zsh ${DESCRIBED}/fish
  COMMAND describe ${DESCRIBED}
  DEPENDS describe
  COMMENT "Writing man pages and completions")
add_custom_target(described ALL DEPENDS ${DESCRIBED}/man1/quern.1)

install(TARGETS quern DESTINATION bin)
# The engine, on hosts that have one, and the links of the stand-ins.
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/quern DESTINATION libexec
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                         WORLD_READ WORLD_EXECUTE)
install(DIRECTORY include/quern DESTINATION include OPTIONAL)
install(DIRECTORY ${DESCRIBED}/man1 DESTINATION share/man)
install(FILES ${DESCRIBED}/bash/quern DESTINATION share/bash-completion/completions)
install(FILES ${DESCRIBED}/zsh/_quern DESTINATION share/zsh/site-functions)
install(FILES ${DESCRIBED}/fish/quern.fish DESTINATION share/fish/vendor_completions.d)
install(FILES README.md LICENSE DESTINATION share/doc/quern OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/quern)
install(DIRECTORY viewer/vendor/ DESTINATION share/doc/quern/licenses OPTIONAL
        FILES_MATCHING PATTERN "LICENSE*")
