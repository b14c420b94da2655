include(oracle/oracle.cmake)
