// The maths of one pass of a kernel with levels, as the functions that its templates call.
#pragma once

#include "templates/stage_place.h"

// The first nine of its fields are set, and the rest zero. False when there is no memory.
bool stage_maths_start(pass_writer *w);

// A value is kept only if a function that is already written reads it, so the functions must be
// written from the last to run to the first. Each of these gives its function's name, or "".

// That of the values without columns which the stage is the first to use. For the number after the
// last stage, it also stores what is per row, and adds it to the reductions across rows.
const char *stage_maths_of_row(pass_writer *w, unsigned stage);
// A stage's work on a vector goes in steps, which end at the reductions over groups. Gives how many
// it has, and sets each node's `step`.
unsigned stage_maths_find_steps(pass_writer *w, unsigned stage);
// That of the step's values of which one serves 2^`bits` columns of the vector.
const char *stage_maths_of_vector(pass_writer *w, unsigned stage, unsigned step, unsigned bits);
// Keeps the results at this level for later passes, or in the last pass writes its outputs.
void stage_maths_of_finish(pass_writer *w, level of);
