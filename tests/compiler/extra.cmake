add_library(nvrtc_double MODULE compiler/double/nvrtc_double.c)
add_dependencies(${test} nvrtc_double)
