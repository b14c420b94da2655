// Steps are in bytes, one for each operand. The host cuts a launch up until no offset passes 31
// bits. What most launches read comes first, since each cache line of arguments adds to a short
// kernel.
typedef struct {
    $k_operands p;
    walk_shape shape;
    i32 a_step[$operandCount];
    struct {
        axis_divisor divisor;
        i32 step[$operandCount];
    } axes[WALK_RANK];
    tile_shape tile;
    i32 b_step[$operandCount];
    i32 staged_at[$operandCount]; // where an input's tile is in shared memory, or -1
} $k_walk;

typedef struct {
    // @each operands
    i32 $name;
    // @end
    u32 rest;               // of the item's number, still to be split
    u32 first, second, run; // its index on the first two axes, and on the run axis
} $k_place;

DEVICE u32 $k_take_axis(const $k_walk *walk, u32 d, $k_place *at) {
    axis_divisor axis = walk->axes[d].divisor;
    u32 outer = ((u32)((u64)at->rest * axis.multiplier >> 32) + at->rest) >> axis.shift;
    u32 index = at->rest - outer * axis.extent;
    // @each operands
    at->$name += (i32)index * walk->axes[d].step[$index];
    // @end
    at->run = d == walk->shape.run_axis ? index : at->run;
    at->rest = outer;
    return index;
}

// Where a work item starts in each operand. If `swapped`, the second axis is the fastest.
DEVICE $k_place $k_locate(const $k_walk *walk, u32 item, u32 swapped) {
    $k_place at = {0};
    at.rest = item;
    u32 fastest = $k_take_axis(walk, swapped, &at), next = $k_take_axis(walk, swapped ^ 1, &at);
    at.first = swapped ? next : fastest;
    at.second = swapped ? fastest : next;
    ROLLED
    for (u32 d = 2; d < walk->shape.rank; d++)
        $k_take_axis(walk, d, &at);
    return at;
}

// A job too small to fill a GPU ends soonest with one element to a lane. Says whether this is one.
DEVICE int $k_ran_singly(const $k_walk *walk, u32 item, const $k_place *at) {
    if (walk->shape.singly && item < walk->shape.items) {
        $k_element e;
        // @each inputs
        e.$name = *($type *)((char *)walk->p.$name + at->$name);
        // @end
        $k_maths(&e, walk->p.scalars);
        // @each outputs
        *($type *)((char *)walk->p.$name + at->$name) = e.$name;
        // @end
    }
    return walk->shape.singly;
}
