// With halves or pairs, rows of two lengths meet in one kernel.
#pragma once

#include "expr/draft.h"

// Gives each operand, position and reduction the length of the values that it is combined with, and
// replaces the ops that are defined by reductions with their definitions.
void lengths_settle(draft *k);
