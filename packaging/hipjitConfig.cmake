# Gives hipjit::hipjit, and hipjit::hipjit_static, which also needs SQLite's development files.
find_package(SQLite3 QUIET)
include("${CMAKE_CURRENT_LIST_DIR}/hipjitTargets.cmake")
