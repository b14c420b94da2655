include(oracle/oracle.cmake)
find_library(DNNL_LIBRARY dnnl REQUIRED)
target_link_libraries(${test} PRIVATE ${DNNL_LIBRARY})
