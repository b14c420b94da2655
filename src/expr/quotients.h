// A quotient of integers truncates in C and does not in Python. Among integers it truncates here.
// Where a float needs it, one of literals is its fraction, everywhere in the kernel; any other is
// refused unless a cast says which is meant.
#pragma once

#include "expr/draft.h"

// Reads the kernel again if that gives a quotient another value.
void quotients_settle(draft *k);
