# Each C file here becomes one program, build/bench/<name>.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name}_bench "${source}")
  target_link_libraries(${name}_bench PRIVATE hipjit_tools)
  set_target_properties(${name}_bench PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(${name}_bench hipjit_command)
endforeach()
