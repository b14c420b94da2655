typedef struct {
    i32 a, b, count; // where it starts in the tile, and how much of it the operands have
    u32 staged;      // where it starts in the tile's copy in shared memory
} $k_run;

// A lane's run in one pass over the tile: along b for reading, and along a for writing. On a GPU it
// is a whole, aligned vector or nothing. In shared memory the tile is made of squares, a vector on
// a side, so a run there has a constant step. Their padding spreads every access over the banks.
DEVICE $k_run $k_run_of(const $k_walk *walk, const $k_place *tile, u32 lane, u32 pass,
                        int reading) {
    $k_span span = $k_span_of(walk, tile);
    tile_phase phase = reading ? walk->tile.in : walk->tile.out;
    u32 bits = phase.fast_bits - (IS_CPU && !phase.wide ? $widthBits : 0);
    i32 fast = (lane & ((1u << bits) - 1)) * $width,
        slow = (lane >> bits) + pass * ($lanes >> bits);
    i32 left = slow < (reading ? span.a : span.b) ? (reading ? span.b : span.a) - fast : 0;

    u32 a = reading ? slow : fast, b = reading ? fast : slow;
    $k_run run = {(i32)a, (i32)b, left <= 0 ? 0 : IS_CPU && left < $width ? left : $width};
    run.staged = a / $width * walk->tile.pitch + b / $width * ($width + 1) * $width +
                 a % $width * $width + b % $width;
    return run;
}

DEVICE char *$k_address(const $k_walk *walk, u32 operand, void *base, i32 tile, $k_run run) {
    return (char *)base + $k_offset(walk, operand, tile, run.a, run.b);
}

// @each inputs
// Copies the input's tile to shared memory, with all of a lane's loads made before it waits for
// one.
DEVICE void $k_stage_$name(const $k_walk *walk, const $k_place *tile, u32 lane, $type *staged) {
    $k_run runs[$passes];
    $vector v[$passes];
    UNROLLED
    for (int pass = 0; pass < $passes; pass++) {
        $k_run run = runs[pass] = $k_run_of(walk, tile, lane, pass, 1);
        if (!run.count)
            continue;
        char *from = $k_address(walk, $index, walk->p.$name, tile->$name, run);
        v[pass] =
            IS_CPU ? load_run_$vector(from, sizeof($type), run.count) : load_aligned_$vector(from);
    }
    UNROLLED
    for (int pass = 0; pass < $passes; pass++)
        if (runs[pass].count)
            store_aligned_$vector(staged + runs[pass].staged, v[pass]);
}

// @end
// The outputs are contiguous along axis a, and some inputs along b. A block reads a tile of those
// inputs along b into shared memory, then computes and writes it along a.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    AWAIT_TURN();
    DECLARE_SHARED(shared);
    const $k_walk *walk = ARGUMENTS;
    const $k_place tile = $k_locate(walk, BLOCK_INDEX, walk->shape.b_first);
    if (walk->shape.singly) {
        $k_tile_singly(walk, &tile, shared);
        return;
    }
    // @each inputs
    $type *staged_$name = ($type *)(shared + walk->staged_at[$index]);
    const int is_staged_$name = $inputCount == 1 || walk->staged_at[$index] >= 0;
    EACH_LANE (lane, $lanes)
        if (is_staged_$name)
            $k_stage_$name(walk, &tile, lane, staged_$name);
    // @end
    barrier();
    EACH_LANE (lane, $lanes) {
        ROLLED
        for (u32 pass = 0; pass < $passes; pass++) {
            $k_run run = $k_run_of(walk, &tile, lane, pass, 0);
            if (!run.count)
                break;
            i32 count = IS_CPU ? run.count : $width;
            $k_vectors v;
            // @each inputs
            v.$name =
                is_staged_$name
                    ? read_$vector(staged_$name + run.staged, $width)
                    : load_run_$vector($k_address(walk, $index, walk->p.$name, tile.$name, run),
                                       walk->a_step[$index], count);
            // @end
            $k_compute(&v, walk->p.scalars);
            char *to = $k_address(walk, $inputCount, walk->p.y0, tile.y0, run);
            if (IS_CPU)
                store_run_$resultVector(to, sizeof($resultType), count, v.y0);
            else
                store_aligned_$resultVector(to, v.y0);
            // @each laterOutputs
            store_run_$vector($k_address(walk, $index, walk->p.$name, tile.$name, run),
                              walk->a_step[$index], count, v.$name);
            // @end
        }
    }
}
