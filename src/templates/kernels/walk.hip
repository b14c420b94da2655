typedef struct {
    $k_operands p;
    WALK_ARGUMENTS($operandCount) shape;
    OUTER_ARGUMENTS($operandCount) outer;
} $k_walk;

typedef struct {
    // @each operands
    i32 $name;
    // @end
    u32 repeated;           // a bit for each operand that some axis does not move in
    u32 rest;               // of the item's number, still to be split
    u32 first, second, run; // its index on the first two axes, and on the run axis
} $k_place;

DEVICE u32 $k_take_axis(const $k_walk *walk, u32 d, int is_inner, $k_place *at) {
    axis_divisor axis = is_inner ? walk->shape.divisors[d] : walk->outer.divisors[d - INNER_RANK];
    u32 outer = ((u32)((u64)at->rest * axis.multiplier >> 32) + at->rest) >> axis.shift;
    u32 index = at->rest - outer * axis.extent;
    // @each operands
    i32 step_$name = is_inner ? walk->shape.operands[$index].steps[d]
                              : walk->outer.operands[$index][d - INNER_RANK];
    at->$name += (i32)index * step_$name;
    at->repeated |= (u32)(!step_$name && axis.extent > 1) << $index;
    // @end
    at->run = d == walk->shape.run_axis ? index : at->run;
    at->rest = outer;
    return index;
}

// Where a work item starts in each operand. If `swapped`, the second axis is the fastest.
DEVICE $k_place $k_locate(const $k_walk *walk, u32 item, u32 swapped) {
    $k_place at = {0};
    at.rest = item;
    u32 fastest = $k_take_axis(walk, swapped, 1, &at);
    u32 next = $k_take_axis(walk, swapped ^ 1, 1, &at);
    at.first = swapped ? next : fastest;
    at.second = swapped ? fastest : next;
    ROLLED
    for (u32 d = INNER_RANK; d < walk->shape.rank; d++)
        $k_take_axis(walk, d, 0, &at);
    return at;
}

// A job too small to fill a GPU ends soonest with one element to a lane. Says whether this is one.
DEVICE int $k_ran_by_element(const $k_walk *walk, u32 item, const $k_place *at) {
    if (walk->shape.by_element && item < walk->shape.items) {
        $k_element e;
        // @each inputs
        e.$name = *($type *)((char *)walk->p.$name + at->$name);
        // @end
        $k_maths(&e, walk->p.scalars);
        // @each outputs
        *($type *)((char *)walk->p.$name + at->$name) = e.$name;
        // @end
    }
    return walk->shape.by_element;
}
