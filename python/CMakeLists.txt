# The package is assembled in <build>/python/hipjit, so it can be imported without installing.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(package "${CMAKE_CURRENT_BINARY_DIR}/hipjit")
hipjit_runs_from("${package}")

file(GLOB sources CONFIGURE_DEPENDS core/*.c)
add_library(hipjit_python MODULE ${sources})
target_link_libraries(hipjit_python PRIVATE hipjit_internal Python::Module)
# One build serves every Python from 3.10 on. Its jit_* symbols stay its own.
target_compile_definitions(hipjit_python PRIVATE Py_LIMITED_API=0x030A0000)
target_compile_options(hipjit_python PRIVATE -fno-plt) # a call is mostly calls into Python
target_link_options(hipjit_python PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(hipjit_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                               LIBRARY_OUTPUT_DIRECTORY "${package}")
add_dependencies(hipjit_python hipjit-worker)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     hipjit/*.py hipjit/*.pyi hipjit/py.typed)
foreach(file IN LISTS files)
  configure_file("${file}" "${file}" COPYONLY)
endforeach()
# For `python -m hipjit`.
file(CREATE_LINK ../../hipjit "${package}/hipjit" SYMBOLIC)

if(SKBUILD)
  install(TARGETS hipjit_python hipjit_command hipjit-worker DESTINATION hipjit)
  install(TARGETS hipjit_command hipjit-worker DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
