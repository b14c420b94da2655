foreach(release 5 6)
  add_library(hip_double_${release} SHARED device/double/hip_double.c)
  target_compile_definitions(hip_double_${release} PRIVATE ROCM_${release})
  set_target_properties(hip_double_${release} PROPERTIES OUTPUT_NAME amdhip64 SOVERSION ${release}
                        LIBRARY_OUTPUT_DIRECTORY double${release})
  add_dependencies(${test} hip_double_${release})
endforeach()

add_library(cuda_double SHARED device/double/cuda_double.c)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY double)
target_include_directories(cuda_double PRIVATE "${PROJECT_SOURCE_DIR}/src")
add_dependencies(${test} cuda_double)

find_path(CUDA_INCLUDE_DIR cuda.h HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_INCLUDE_DIR)
  target_include_directories(${test} SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
endif()
