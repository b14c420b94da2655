typedef struct {
    $k_operands p;
    walk_shape shape;
    // In elements, for each operand: a step along axis a, a step along b, and one of each work
    // axis.
    i64 a_step[$operandCount], b_step[$operandCount];
    i64 staged_at[$operandCount]; // where an input's tile is in shared memory, or -1
    i64 strides[WALK_RANK][$operandCount];
} $k_walk;

typedef struct {
    // @each operands
    $type *$name;
    // @end
    u32 a, b;
} $k_place;

// Where a work item starts in each operand, and its index on the axes a and b.
DEVICE $k_place $k_locate(const $k_walk *walk, u32 item) {
    $k_place at;
    // @each operands
    at.$name = walk->p.$name;
    // @end
    at.a = at.b = 0;
    ROLLED
    for (u32 d = 0; d < walk->shape.rank; d++) {
        axis_divisor axis = walk->shape.axes[d];
        u32 outer = ((u32)((u64)item * axis.multiplier >> 32) + item) >> axis.shift;
        u32 index = item - outer * axis.extent;
        // @each operands
        at.$name += index * walk->strides[d][$index];
        // @end
        at.a = d == walk->shape.a_axis ? index : at.a;
        at.b = d == walk->shape.b_axis ? index : at.b;
        item = outer;
    }
    return at;
}
