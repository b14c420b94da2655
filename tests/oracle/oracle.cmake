# What the tests of numerical results share: formats and functions that owe nothing to the library.
if(NOT TARGET test_oracle)
  pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET GLOBAL mpfr)
  file(GLOB oracle_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.c")
  add_library(test_oracle STATIC ${oracle_sources})
  target_link_libraries(test_oracle PUBLIC test_support PkgConfig::MPFR)
endif()
target_link_libraries(${test} PRIVATE test_oracle)
