// The usual spellings of sigmoid, SiLU, swish, softplus, Mish, log-sigmoid and small powers, turned
// into ops that are stabler and faster.
#pragma once

#include "expr/graph.h"

// For a kernel as it is written: every other op is kept.
extern const graph_rules rules_as_written;
