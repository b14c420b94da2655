typedef struct {
    i32 a, b, count; // where it starts in the tile, and how much of it the operands have
    u32 staged;      // where it starts in the tile's copy in shared memory
} $k_run;

// A lane's run in one pass over the tile. In shared memory the tile is made of squares, a vector on
// a side, so a run there has a constant step. Their padding spreads every access over the banks.
DEVICE $k_run $k_run_of(const $k_walk *walk, const $k_place *tile, u32 lane, u32 pass, int reading,
                        int wide) {
    const tile_shape *shape = &walk->tile;
    $k_span span = $k_span_of(walk, tile);
    u32 fast_bits = reading ? shape->in.fast_bits : shape->out.fast_bits;
    i32 fast = (lane & ((1u << fast_bits) - 1)) * (wide ? $width : 1);
    i32 slow = ((lane >> fast_bits) + pass * ($lanes >> fast_bits)) * (wide ? 1 : $width);
    i32 fast_left = (reading ? span.b : span.a) - fast;
    i32 slow_left = (reading ? span.a : span.b) - slow;
    i32 along = wide ? fast_left : slow_left, across = wide ? slow_left : fast_left;

    u32 a = reading ? slow : fast, b = reading ? fast : slow;
    $k_run run = {(i32)a, (i32)b, across <= 0 ? 0 : along < $width ? along : $width};
    run.staged = a / $width * shape->pitch + b / $width * ($width + 1) * $width +
                 a % $width * $width + b % $width;
    return run;
}

DEVICE char *$k_address(const $k_walk *walk, u32 operand, void *base, i32 tile, $k_run run) {
    return (char *)base + $k_offset(walk, operand, tile, run.a, run.b);
}

// @each inputs
// Copies the input's tile to shared memory, with all of a lane's loads made before it waits for
// one.
DEVICE void $k_stage_wide_$name(const $k_walk *walk, const $k_place *tile, u32 lane,
                                $type *staged) {
    $k_run runs[$passes];
    $vector v[$passes];
    UNROLLED
    for (int pass = 0; pass < $passes; pass++) {
        $k_run run = runs[pass] = $k_run_of(walk, tile, lane, pass, 1, 1);
        if (run.count > 0)
            v[pass] =
                load_aligned_$vector($k_address(walk, $index, walk->p.$name, tile->$name, run));
    }
    UNROLLED
    for (int pass = 0; pass < $passes; pass++)
        if (runs[pass].count > 0)
            store_aligned_$vector(staged + runs[pass].staged, v[pass]);
}

// The same, for lines that are not aligned.
DEVICE void $k_stage_narrow_$name(const $k_walk *walk, const $k_place *tile, u32 lane,
                                  $type *staged) {
    ROLLED
    for (u32 pass = 0; pass < $passes; pass++) {
        $k_run run = $k_run_of(walk, tile, lane, pass, 1, 0);
        if (run.count <= 0)
            break;
        char *from = $k_address(walk, $index, walk->p.$name, tile->$name, run);
        $type parts[$width];
        UNROLLED
        for (int i = 0; i < $width; i++)
            parts[i] = *in_run_$vector(from, walk->a_step[$index], run.count, i);
        UNROLLED
        for (int i = 0; i < $width; i++)
            (staged + run.staged)[i * $width] = parts[i];
    }
}

// @end
// The outputs are contiguous along axis a, and some inputs along b. A block reads a tile of those
// inputs along b into shared memory, then computes and writes it along a.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    AWAIT_TURN();
    DECLARE_SHARED(shared);
    const $k_walk *walk = ARGUMENTS;
    const $k_place tile = $k_locate(walk, BLOCK_INDEX);
    if (walk->shape.singly) {
        $k_tile_singly(walk, &tile, ($k_square *)shared);
        return;
    }
    // @each inputs
    $type *staged_$name = ($type *)(shared + walk->staged_at[$index]);
    const int is_staged_$name = $inputCount == 1 || walk->staged_at[$index] >= 0;
    EACH_LANE (lane, $lanes) {
        if (is_staged_$name && walk->tile.in.wide)
            $k_stage_wide_$name(walk, &tile, lane, staged_$name);
        else if (is_staged_$name)
            $k_stage_narrow_$name(walk, &tile, lane, staged_$name);
    }
    // @end
    barrier();
    EACH_LANE (lane, $lanes) {
        int wide = walk->tile.out.wide;
        ROLLED
        for (u32 pass = 0; pass < $passes; pass++) {
            $k_run run = $k_run_of(walk, &tile, lane, pass, 0, wide);
            if (run.count <= 0)
                break;
            $k_vectors v;
            // @each inputs
            if (!is_staged_$name)
                v.$name =
                    load_run_$vector($k_address(walk, $index, walk->p.$name, tile.$name, run),
                                     wide ? walk->a_step[$index] : walk->b_step[$index], run.count);
            else if (wide)
                v.$name = read_$vector(staged_$name + run.staged, $width);
            else
                v.$name = load_aligned_$vector(staged_$name + run.staged);
            // @end
            $k_compute(&v, walk->p.scalars);
            // @each outputs
            store_run_$vector($k_address(walk, $index, walk->p.$name, tile.$name, run),
                              wide ? walk->a_step[$index] : walk->b_step[$index], run.count,
                              v.$name);
            // @end
        }
    }
}
