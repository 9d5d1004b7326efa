# The translator: a program of its own, which shares its address space with the guest. It must leave
# the vector registers and FS alone, so it calls nothing of libc once the guest runs.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  return()
endif()
enable_language(ASM)
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/src/engine/*.c ${PROJECT_SOURCE_DIR}/src/engine/*.S)
add_executable(quern-engine ${engine_sources})
target_compile_options(quern-engine PRIVATE -fPIE -U_FORTIFY_SOURCE
  $<$<COMPILE_LANGUAGE:C>:-mgeneral-regs-only -fno-stack-protector -fcf-protection=none>)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/engine/rt/string.c
                            PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_libraries(quern-engine ${ZYDIS})
target_link_options(quern-engine PRIVATE -pie LINKER:-z,now)
set_target_properties(quern-engine PROPERTIES OUTPUT_NAME engine
                      RUNTIME_OUTPUT_DIRECTORY libexec/quern)
add_dependencies(quern quern-engine)
