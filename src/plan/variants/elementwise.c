#include "plan/variants/elementwise.h"

#include <stdlib.h>
#include <sys/param.h>

// Kernels count in 32 bits, and HIP wants fewer than 2^32 lanes in a grid. A launch this large
// lasts long enough to hide the next one's start.
static const int64_t max_launch_elements = (int64_t)1 << 30;

bool elementwise_measure(const program *p, const target *t, geometry *g) {
    const tuning *tuned = t->family->tuning;
    unsigned widest = 1;
    if (program_has_levels(p))
        return false;
    for (size_t i = 0; i < p->input_count + p->output_count; i++)
        widest = MAX(widest, types[program_operand(p, i)->dtype].size);
    g->width = tuned->vector_width ?: tuned->vector_bytes / widest;
    g->lanes = tuned->block_lanes;
    g->lane_vectors = 1;
    return true;
}

bool inner_strides_are(const layout *l, int64_t least) {
    for (unsigned i = 0; i < l->operands; i++)
        if (l->stride[0][i] > 1 || l->stride[0][i] < (i < l->first_output ? least : 1))
            return false;
    return true;
}

bool lies_across(const layout *l, unsigned input, unsigned axis) {
    return l->stride[axis][input] == 1 && llabs(l->stride[0][input]) > 1;
}

unsigned crossing_axis(const layout *l) {
    for (unsigned input = 0; l->stride[0][l->first_output] == 1 && input < l->first_output; input++)
        for (unsigned axis = 1; axis < l->rank; axis++)
            if (lies_across(l, input, axis))
                return axis;
    return 0;
}

bool job_is_small(const job *j) {
    if (job_is_on_cpu(j))
        return j->layout->count < j->geometry->width;
    return j->layout->count <= j->machine->lanes / (j->geometry->long_gathers ? 2 : 1);
}

// Whether every offset fits in 31 bits. If not, `axis` is the one to cut.
static bool offsets_fit(const layout *l, unsigned *axis) {
    for (unsigned i = 0; i < l->operands; i++) {
        int64_t total = 0, widest = 0;
        for (unsigned d = 0; d < l->rank; d++) {
            int64_t span = llabs(l->stride[d][i]) * (l->extent[d] - 1) * l->size[i];
            *axis = span > widest ? d : *axis;
            widest = MAX(widest, span);
            total += span;
        }
        if (total > INT32_MAX)
            return false;
    }
    return true;
}

static bool fits(const layout *l, bool walks, unsigned *axis) {
    if (walks && !offsets_fit(l, axis))
        return false;
    for (unsigned d = 0; d < l->rank; d++)
        *axis = l->extent[d] > l->extent[*axis] ? d : *axis;
    return l->count <= max_launch_elements;
}

// False if the launch would have more lanes than HIP can count. Few elements may take that many,
// where cutting has left each tile nearly empty.
static __attribute__((noinline)) bool plan_whole(const job *j, launch_planner *plan_one,
                                                 launch_sink *sink, jit_status *status) {
    planned_launch launch; // too large to clear, or to have in each frame of the cutting
    launch_start(&launch, j);
    plan_one(j, &launch);
    if ((uint64_t)launch.blocks * launch.lanes > UINT32_MAX)
        return false;
    *status = sink->take(sink, &launch);
    return true;
}

jit_status elementwise_plan(const job *j, launch_planner *plan_one, bool walks, launch_sink *sink) {
    const layout *l = j->layout;
    unsigned axis = 0;
    jit_status status = JIT_OK;
    if (fits(l, walks, &axis) && plan_whole(j, plan_one, sink, &status))
        return status;

    // Cutting at a round number keeps the second half aligned as the first is.
    int64_t extent = l->extent[axis],
            first = extent / 2 >= 256 ? roundup(extent / 2, 256) : extent / 2;
    layout half = *l;
    job part = *j;
    part.layout = &half;
    half.extent[axis] = first;
    half.count = l->count / extent * first;
    TRY(elementwise_plan(&part, plan_one, walks, sink));
    half.extent[axis] = extent - first;
    half.count = l->count - half.count;
    for (unsigned i = 0; i < l->operands; i++)
        half.data[i] += first * l->stride[axis][i] * l->size[i];
    return elementwise_plan(&part, plan_one, walks, sink);
}
