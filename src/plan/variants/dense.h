// What the table variant takes from the dense one.
#pragma once

#include "plan/variants/elementwise.h"
#include "templates/arguments/dense_arguments.h"

bool dense_allows(const job *j);
// Adds the arguments, but for `blocks`. Without `in_vectors`, every element is one of the edges.
dense_arguments *dense_add_arguments(const job *j, bool in_vectors, planned_launch *launch);
