// The tile variant, an element at a time. It needs no alignment, and a short job ends sooner so.
// The inputs are staged as a line along b for each a, but for any that there is no room for.

// An odd length spreads a read across the lines over the banks.
DEVICE u32 $k_line(const $k_walk *walk) {
    return walk->tile.b_size + 1;
}

// @each inputs
// Neighbouring lanes read neighbours along b, or along a if the input does not lie across. Past
// the operands' edge they read the last element again, so that no load needs a branch.
DEVICE void $k_stage_singly_$name(const $k_walk *walk, const $k_place *tile, u32 lane,
                                  $type *staged) {
    const int across = $inputCount == 1 || walk->staged_at[$index] >= 0;
    $k_span span = $k_span_of(walk, tile);
    u32 fast_bits = across ? walk->tile.in.fast_bits : walk->tile.out.fast_bits;
    i32 fast = lane & ((1u << fast_bits) - 1), fast_last = (across ? span.b : span.a) - 1;
    i32 slow = lane >> fast_bits, slow_last = (across ? span.a : span.b) - 1;
    i32 fast_step = across ? walk->b_step[$index] : walk->a_step[$index];
    i32 slow_step = across ? walk->a_step[$index] : walk->b_step[$index];
    i32 lines = $lanes >> fast_bits;
    char *from =
        (char *)walk->p.$name + (tile->$name + (fast < fast_last ? fast : fast_last) * fast_step);
    // In a smaller tile, the later turns repeat the first ones.
    i32 wrap = (across ? walk->tile.a_size : walk->tile.b_size) - 1, at[SINGLE_TURNS];
    $type parts[SINGLE_TURNS];
    UNROLLED
    for (int i = 0; i < SINGLE_TURNS; i++) {
        at[i] = i ? (slow + i * lines) & wrap : slow;
        parts[i] =
            *($type *)(from + wide_product(at[i] < slow_last ? at[i] : slow_last, slow_step));
    }
    staged += across ? fast : fast * $k_line(walk);
    UNROLLED
    for (int i = 0; i < SINGLE_TURNS; i++)
        staged[at[i] * (across ? $k_line(walk) : 1)] = parts[i];
}

// @end
DEVICE void $k_tile_singly(const $k_walk *walk, const $k_place *tile, char *shared) {
    // @each inputs
    $type *staged_$name = ($type *)shared;
    if ($index < $singleInputs)
        shared += (walk->tile.a_size * $k_line(walk) * sizeof($type) + 7) & ~7u;
    // @end
    EACH_LANE (lane, $lanes) {
        // @each inputs
        if ($index < $singleInputs)
            $k_stage_singly_$name(walk, tile, lane, staged_$name);
        // @end
    }
    barrier();
    EACH_LANE (lane, $lanes) {
        $k_span span = $k_span_of(walk, tile);
        u32 fast_bits = walk->tile.out.fast_bits;
        i32 a = lane & ((1u << fast_bits) - 1);
        ROLLED
        for (i32 b = lane >> fast_bits; a < span.a && b < span.b; b += $lanes >> fast_bits) {
            $k_element e;
            // @each inputs
            e.$name = $index < $singleInputs
                          ? staged_$name[a * $k_line(walk) + b]
                          : *($type *)((char *)walk->p.$name +
                                       $k_offset(walk, $index, tile->$name, a, b));
            // @end
            $k_maths(&e, walk->p.scalars);
            // @each outputs
            *($type *)((char *)walk->p.$name + $k_offset(walk, $index, tile->$name, a, b)) =
                e.$name;
            // @end
        }
    }
}
