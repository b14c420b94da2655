// The tile variant for a short job: an element at a time, in a tile whose lines have a fixed
// length. It finds its places in far fewer steps than runs do, and has no use for alignment.
typedef struct {
    // @each inputs
    $type $name[SINGLE_SIDE * SINGLE_LINE]; // a line for each a
    // @end
} $k_square;

// @each inputs
// Neighbouring lanes read neighbours along b, or along a if the input does not lie across. Past
// the operands' edge they read the last element again, so that no load needs a branch.
DEVICE void $k_stage_singly_$name(const $k_walk *walk, const $k_place *tile, u32 lane,
                                  $k_square *square) {
    enum { LINES = $lanes / SINGLE_SIDE, TURNS = SINGLE_SIDE / LINES };
    const int across = $inputCount == 1 || walk->staged_at[$index] >= 0;
    $k_span span = $k_span_of(walk, tile);
    i32 fast = lane % SINGLE_SIDE, fast_last = (across ? span.b : span.a) - 1;
    i32 slow = lane / SINGLE_SIDE, slow_last = (across ? span.a : span.b) - 1;
    i32 fast_step = across ? walk->b_step[$index] : walk->a_step[$index];
    i32 slow_step = across ? walk->a_step[$index] : walk->b_step[$index];
    char *from =
        (char *)walk->p.$name + (tile->$name + (fast < fast_last ? fast : fast_last) * fast_step);
    $type parts[TURNS];
    UNROLLED
    for (int i = 0; i < TURNS; i++) {
        i32 line = slow + i * LINES;
        parts[i] = *($type *)(from + wide_product(line < slow_last ? line : slow_last, slow_step));
    }
    $type *to = square->$name + (across ? slow * SINGLE_LINE + fast : fast * SINGLE_LINE + slow);
    UNROLLED
    for (int i = 0; i < TURNS; i++)
        to[i * LINES * (across ? SINGLE_LINE : 1)] = parts[i];
}

// @end
DEVICE void $k_tile_singly(const $k_walk *walk, const $k_place *tile, $k_square *square) {
    EACH_LANE (lane, $lanes) {
        // @each inputs
        $k_stage_singly_$name(walk, tile, lane, square);
        // @end
    }
    barrier();
    EACH_LANE (lane, $lanes) {
        $k_span span = $k_span_of(walk, tile);
        i32 a = lane % SINGLE_SIDE;
        ROLLED
        for (i32 b = lane / SINGLE_SIDE; a < span.a && b < span.b; b += $lanes / SINGLE_SIDE) {
            $k_element e;
            // @each inputs
            e.$name = square->$name[a * SINGLE_LINE + b];
            // @end
            $k_maths(&e, walk->p.scalars);
            // @each outputs
            *($type *)((char *)walk->p.$name + $k_offset(walk, $index, tile->$name, a, b)) =
                e.$name;
            // @end
        }
    }
}
