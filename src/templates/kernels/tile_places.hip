typedef struct {
    i32 a, b;
} $k_span;

// How much of the tile the operands have.
DEVICE $k_span $k_span_of(const $k_walk *walk, const $k_place *tile) {
    const tile_shape *shape = &walk->tile;
    u32 a_rest = walk->shape.a_extent - tile->first * shape->a_size;
    u32 b_rest = shape->b_extent - tile->second * shape->b_size;
    $k_span span = {(i32)(a_rest < shape->a_size ? a_rest : shape->a_size),
                    (i32)(b_rest < shape->b_size ? b_rest : shape->b_size)};
    return span;
}

// In bytes, from where the tile starts in the operand.
DEVICE i32 $k_offset(const $k_walk *walk, u32 operand, i32 start, u32 a, u32 b) {
    return (i32)(start + a * walk->a_step[operand] + b * walk->b_step[operand]);
}
