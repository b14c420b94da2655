cmake_minimum_required(VERSION 3.22)
file(STRINGS include/hipjit.h version_line REGEX "#define HIPJIT_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(hipjit VERSION ${version} DESCRIPTION "A JIT kernel compiler for AMD GPUs" LANGUAGES C)

option(HIPJIT_TESTS "Build the tests and benchmarks" OFF)
option(HIPJIT_COMMAND "Build the hipjit command, which needs libuv and Jansson" ON)
option(HIPJIT_PYTHON "Build the Python module" OFF)
set(HIPJIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
find_package(SQLite3 3.36 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(generated "${PROJECT_BINARY_DIR}/generated")
add_compile_definitions(_GNU_SOURCE)
# Tables leave out the fields that are zero.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${HIPJIT_TESTS}>:-Werror>)
if(HIPJIT_SANITIZE)
  add_compile_options(-fsanitize=${HIPJIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HIPJIT_SANITIZE})
  set(SANITIZERS ${HIPJIT_SANITIZE})
endif()

# Sets `variable` to the C files in these folders of src/.
function(hipjit_sources variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Lets what is built in `folder` find the worker and the checkout's ROCm, with no path built in.
function(hipjit_runs_from folder)
  file(MAKE_DIRECTORY "${folder}")
  file(RELATIVE_PATH worker "${folder}" "${PROJECT_BINARY_DIR}/hipjit-worker")
  if(NOT folder STREQUAL PROJECT_BINARY_DIR)
    file(CREATE_LINK "${worker}" "${folder}/hipjit-worker" SYMBOLIC)
  endif()
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/.deps/rocm" "${folder}/rocm" SYMBOLIC)
endfunction()
hipjit_runs_from("${PROJECT_BINARY_DIR}")

hipjit_sources(commands cli/commands)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c" "X(\\1)")
list(JOIN commands " " HIPJIT_COMMANDS)
file(RELATIVE_PATH HIPJIT_LIBRARY_TO_PROGRAMS "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file(cmake/build_config.h.in "${generated}/build_config.h")

file(GLOB templates CONFIGURE_DEPENDS src/templates/*/*.hip src/templates/arguments/*.h)
file(GLOB_RECURSE generator CONFIGURE_DEPENDS src/expr/* src/templates/* src/plan/variants/*
     src/base/families.c)
add_custom_command(
  OUTPUT "${generated}/embedded.h"
  COMMAND ${CMAKE_COMMAND} "-DOUTPUT=${generated}/embedded.h" "-DTEMPLATES=${templates}"
          "-DGENERATOR=${generator}" -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${generator} cmake/embed.cmake
  COMMENT "Embedding the templates"
  VERBATIM)

# The library's own parts, with every symbol reachable: for the programs and the tests.
hipjit_sources(sources base expr templates compiler cache device client plan plan/variants supply deploy jit)
add_library(hipjit_objects OBJECT ${sources} "${generated}/embedded.h")
target_include_directories(hipjit_objects PUBLIC include src "${generated}" PRIVATE ${XXHASH_INCLUDE_DIR})
set(needed SQLite::SQLite3 m)
target_link_libraries(hipjit_objects PUBLIC ${needed})
add_library(hipjit_internal STATIC)
target_link_libraries(hipjit_internal PUBLIC hipjit_objects)

# The static library is one object with the inner names made local, so they cannot clash with a user's.
add_custom_command(
  OUTPUT hipjit.o
  COMMAND ${CMAKE_LINKER} -r -o hipjit.o $<TARGET_OBJECTS:hipjit_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden hipjit.o
  DEPENDS hipjit_objects $<TARGET_OBJECTS:hipjit_objects>
  COMMAND_EXPAND_LISTS)
add_library(hipjit SHARED $<TARGET_OBJECTS:hipjit_objects>)
add_library(hipjit_static STATIC hipjit.o)
foreach(library hipjit hipjit_static)
  add_library(hipjit::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${needed})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hipjit LINKER_LANGUAGE C)
  add_dependencies(${library} hipjit-worker)
endforeach()
set_target_properties(hipjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Threads keep pointers to its thread-local data, and fork handlers to its code.
target_link_options(hipjit PRIVATE -Wl,-z,nodelete)

hipjit_sources(sources compiler/worker)
add_executable(hipjit-worker ${sources})
target_link_libraries(hipjit-worker PRIVATE hipjit_internal)
target_link_options(hipjit-worker PRIVATE -Wl,--as-needed)

if(HIPJIT_COMMAND)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
  hipjit_sources(sources server cli cli/commands)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
  add_library(hipjit_tools STATIC ${sources})
  target_link_libraries(hipjit_tools PUBLIC hipjit_internal PkgConfig::UV PkgConfig::JANSSON)
  add_executable(hipjit_command src/cli/main.c)
  target_link_libraries(hipjit_command PRIVATE hipjit_tools)
  set_target_properties(hipjit_command PROPERTIES OUTPUT_NAME hipjit)
  add_dependencies(hipjit_command hipjit-worker)
endif()

if(HIPJIT_PYTHON OR (HIPJIT_TESTS AND NOT HIPJIT_SANITIZE))
  add_subdirectory(python)
endif()
if(HIPJIT_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
if(PROJECT_IS_TOP_LEVEL AND HIPJIT_COMMAND AND NOT SKBUILD)
  add_subdirectory(examples)
  add_subdirectory(packaging)
endif()
