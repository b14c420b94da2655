# Each folder of C files here becomes one Criterion program, build/tests/<folder>. A folder that
# needs more, such as another library, says so in its own extra.cmake.
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

hipjit_runs_from("${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC hipjit_tools PkgConfig::CRITERION)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.c)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(test ${folder}_tests)
  add_executable(${test} ${sources} criterion_tsan.c)
  target_link_libraries(${test} PRIVATE test_support)
  set_target_properties(${test} PROPERTIES OUTPUT_NAME ${folder})
  add_dependencies(${test} hipjit_command hipjit)
  include(${folder}/extra.cmake OPTIONAL)
endforeach()
