// The arguments of the rows, tile and strided variants, which say how work items map to elements.
#pragma once

#include "plan/variants/elementwise.h"
#include "templates/arguments/walk_arguments.h"

typedef WALK_ARGUMENTS(JIT_MAX_TENSORS) walk_arguments;
typedef OUTER_ARGUMENTS(JIT_MAX_TENSORS) outer_arguments;

// The arguments while they are being filled in.
typedef struct {
    const layout *l;
    unsigned width;
    walk_arguments *shape;
    outer_arguments *outer;
} walk;

// Adds the arguments to the launch, with no axes of work yet.
walk walk_start(const job *j, planned_launch *launch);
// In bytes. One that does not fit is never taken, since the launch spans less.
int32_t walk_step(const walk *w, unsigned operand, unsigned axis, int64_t scale);
// Makes a lane's elements `scale` steps apart along the layout's axis.
void walk_set_element_steps(const walk *w, unsigned axis, int64_t scale);
// Adds an axis of work, each step of which moves `scale` steps along the layout's axis.
unsigned walk_add_axis(const walk *w, unsigned axis, int64_t extent, int64_t scale);
// Whether each of the operand's lines along `axis` starts on a whole vector.
bool walk_is_aligned(const walk *w, unsigned operand, unsigned axis);

// Plans a launch in which each lane takes one work item: a vector that `add_axes` lays out, or in a
// small job an element.
void walk_by_lanes(const job *j, void (*add_axes)(const job *j, const walk *w),
                   planned_launch *launch);
