# Each C file here is a libFuzzer program. It is a project of its own because all that they link
# must be built by clang, with coverage; scripts/fuzz builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(hipjit_fuzz LANGUAGES C)

set(HIPJIT_SANITIZE fuzzer-no-link,address,undefined CACHE STRING "" FORCE)
add_compile_options(-O1 -gline-tables-only)
add_subdirectory(../.. hipjit EXCLUDE_FROM_ALL)

file(GLOB sources CONFIGURE_DEPENDS shared/*.c)
add_library(shared STATIC ${sources})
target_include_directories(shared PUBLIC .)
target_compile_definitions(shared PUBLIC _GNU_SOURCE)
target_compile_options(shared PUBLIC -fsanitize=${HIPJIT_SANITIZE} -fno-sanitize-recover=all)
target_link_libraries(shared PUBLIC hipjit_tools)

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_options(${name} PRIVATE -fsanitize=fuzzer,${HIPJIT_SANITIZE})
  target_link_libraries(${name} PRIVATE shared)
endforeach()
