// The canonical form of a kernel.
#pragma once

#include "expr/program.h"

// `order` is that of the program's results. The words come first. The text is in the program's
// arena.
const char *print_program(program *p, const node_order *order, const char *const *words,
                          size_t word_count);
