typedef struct {
    i32 a, b, count; // where it starts in the tile, and how much of it the operands have
    u32 staged;      // where it starts in the tile's copy in shared memory
} $k_run;

// A lane's run in one pass over the tile: along b for reading, and along a for writing. On a GPU it
// is a whole, aligned vector or nothing. In shared memory the tile is made of squares, a vector on
// a side, so a run there has a constant step. Their padding spreads every access over the banks.
DEVICE $k_run $k_run_of(const $k_tiled *args, const $k_tile *t, u32 lane, u32 pass, int reading) {
    u32 bits = reading ? args->tile.along_b.vector_bits : args->tile.along_a.vector_bits;
    i32 fast = (lane & ((1u << bits) - 1)) * $width,
        slow = (lane >> bits) + pass * ($lanes >> bits);
    i32 left = slow < (reading ? t->a : t->b) ? (reading ? t->b : t->a) - fast : 0;
    u32 a = reading ? slow : fast, b = reading ? fast : slow;
    $k_run run = {(i32)a, (i32)b, left <= 0 ? 0 : IS_CPU && left < $width ? left : $width};
    run.staged = a / $width * args->tile.pitch + b / $width * ($width + 1) * $width +
                 a % $width * $width + b % $width;
    return run;
}

DEVICE char *$k_address(const $k_tiled *args, u32 operand, void *base, i32 start, $k_run run) {
    return (char *)base + (i32)(start + (u32)run.a * $k_step(args, operand, 0) +
                                (u32)run.b * $k_step(args, operand, 1));
}

// @each inputs
// Copies the input's tile to shared memory, with all of a lane's loads made before it waits for
// one.
DEVICE void $k_stage_$name(const $k_tiled *args, const $k_tile *t, u32 lane, $type *staged) {
    $k_run runs[$laneVectors];
    $vector v[$laneVectors];
    UNROLLED
    for (int pass = 0; pass < $laneVectors; pass++) {
        $k_run run = runs[pass] = $k_run_of(args, t, lane, pass, 1);
        if (!run.count)
            continue;
        char *from = $k_address(args, $index, args->walk.p.$name, t->start.$name, run);
        v[pass] =
            IS_CPU ? load_run_$vector(from, sizeof($type), run.count) : load_aligned_$vector(from);
    }
    UNROLLED
    for (int pass = 0; pass < $laneVectors; pass++)
        if (runs[pass].count)
            store_aligned_$vector(staged + runs[pass].staged, v[pass]);
}

// @end
// The outputs are contiguous along axis a, and some inputs along b. A block reads a tile of those
// inputs along b into shared memory, then computes and writes it along a.
KERNEL($lanes) void $entry(PARAMETERS($k_tiled)) {
    AWAIT_EARLIER_KERNEL();
    DECLARE_SHARED(shared);
    const $k_tiled *args = ARGUMENTS;
    const $k_operands *p = &args->walk.p;
    const $k_tile t = $k_tile_of(args, BLOCK_INDEX);
    if (args->walk.shape.by_element) {
        $k_tile_by_element(args, &t, shared);
        return;
    }

    // @each inputs
    $type *staged_$name = ($type *)(shared + args->tile.operands[$index].staged_at);
    const int is_staged_$name = $inputCount == 1 || args->tile.operands[$index].is_across;
    EACH_LANE (lane, $lanes)
        if (is_staged_$name)
            $k_stage_$name(args, &t, lane, staged_$name);
    // @end
    barrier();

    EACH_LANE (lane, $lanes) {
        ROLLED
        for (u32 pass = 0; pass < $laneVectors; pass++) {
            $k_run run = $k_run_of(args, &t, lane, pass, 0);
            if (!run.count)
                break;
            i32 count = IS_CPU ? run.count : $width;
            $k_vectors v;
            // @each inputs
            v.$name = is_staged_$name
                          ? read_$vector(staged_$name + run.staged, $width)
                          : load_run_$vector($k_address(args, $index, p->$name, t.start.$name, run),
                                             $k_step(args, $index, 0), count);
            // @end
            $k_compute(&v, p->scalars);
            char *to = $k_address(args, $inputCount, p->y0, t.start.y0, run);
            if (IS_CPU)
                store_run_$resultVector(to, sizeof($resultType), count, v.y0);
            else
                store_aligned_$resultVector(to, v.y0);
            // @each laterOutputs
            store_run_$vector($k_address(args, $index, p->$name, t.start.$name, run),
                              $k_step(args, $index, 0), count, v.$name);
            // @end
        }
    }
}
