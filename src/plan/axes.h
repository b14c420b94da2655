// The arguments of a walking variant, while they are being filled in.
#pragma once

#include "plan/layout.h"
#include "templates/launch_abi.h"

// The pointers are into the kernel's arguments. Each array has an item for each operand.
typedef struct {
    const layout *l;
    unsigned width;
    walk_shape shape;
    tile_shape tile;
    int32_t *a_step, *axes, *b_step, *staged_at;
} walk;

enum { DIVISOR_WORDS = sizeof(axis_divisor) / sizeof(int32_t) };

// In bytes. One that does not fit is never taken, since the launch spans less.
void axes_set_steps(const walk *w, int32_t *steps, unsigned axis, int64_t scale);
// Adds an axis of work, each step of which moves `scale` steps along the layout's axis.
unsigned axes_add(walk *w, unsigned axis, int64_t extent, int64_t scale);
// Whether each of the operand's lines along `axis` starts on a whole vector.
bool axes_are_aligned(const walk *w, unsigned operand, unsigned axis);
