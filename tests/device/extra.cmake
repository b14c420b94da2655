foreach(release 5 6)
  add_library(hip_double_${release} SHARED device/double/hip_double.c)
  target_compile_definitions(hip_double_${release} PRIVATE ROCM_${release})
  set_target_properties(hip_double_${release} PROPERTIES OUTPUT_NAME amdhip64 SOVERSION ${release}
                        LIBRARY_OUTPUT_DIRECTORY double${release})
  add_dependencies(${test} hip_double_${release})
endforeach()
