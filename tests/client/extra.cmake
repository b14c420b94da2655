# The daemon is started and held in the same ways as in its own tests.
target_sources(${test} PRIVATE server/harness.c)
