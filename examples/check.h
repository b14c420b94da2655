// Stops an example with hipjit's own message, unless the condition holds.
#pragma once

#include <hipjit.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s failed: %s\n", #condition, jit_last_error());                      \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
