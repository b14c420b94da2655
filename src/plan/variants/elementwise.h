// What the variants for kernels without reductions share.
#pragma once

#include "plan/variant.h"
#include "templates/elementwise.h"

bool elementwise_measure(const program *p, const target *t, geometry *g);

// Whether every operand is contiguous along axis 0, or is an input whose stride there is `least`.
bool inner_strides_are(const layout *l, int64_t least);
// The axis along which some input is contiguous, while the first output is along axis 0. Zero if
// there is none.
unsigned crossing_axis(const layout *l);
bool lies_across(const layout *l, unsigned input, unsigned axis);

static inline bool has_small_elements(const job *j) {
    return j->geometry->width > job_tuning(j)->small_width;
}

// Whether the job ends sooner with one element to a lane, and not a vector.
bool job_is_small(const job *j);

// Fills in a launch that launch_start() has begun.
typedef void launch_planner(const job *j, planned_launch *launch);

// Cuts the job until each part has few enough elements and lanes for one launch, and if `walks`,
// until its offsets fit in 31 bits too.
jit_status elementwise_plan(const job *j, launch_planner *plan_one, bool walks, launch_sink *sink);
