# This also builds by itself, against an installed hipjit: cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.22)
project(hipjit_examples C)
if(NOT TARGET hipjit::hipjit)
  find_package(hipjit REQUIRED)
endif()

foreach(example first_kernel gated_f8 training_step)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE hipjit::hipjit m)
endforeach()

# Only this one uses HIP's own headers and library.
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_library(HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib)
if(HIP_INCLUDE_DIR AND HIP_LIBRARY)
  add_executable(hip_graph hip_graph.c)
  target_compile_definitions(hip_graph PRIVATE __HIP_PLATFORM_AMD__)
  target_include_directories(hip_graph SYSTEM PRIVATE "${HIP_INCLUDE_DIR}")
  target_link_libraries(hip_graph PRIVATE hipjit::hipjit "${HIP_LIBRARY}")
endif()
