pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)
target_link_libraries(${test} PRIVATE PkgConfig::MPFR)
