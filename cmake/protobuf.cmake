# Compiles every schema under src/. `name.proto` is included as <name.pb-c.h>.
find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.proto)
foreach(schema ${schemas})
  get_filename_component(name ${schema} NAME_WE)
  get_filename_component(folder ${schema} DIRECTORY)
  add_custom_command(
    OUTPUT ${GENERATED}/${name}.pb-c.c ${GENERATED}/${name}.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${GENERATED} -I${folder} ${schema}
    DEPENDS ${schema})
  target_sources(quern_core PRIVATE ${GENERATED}/${name}.pb-c.c)
endforeach()
