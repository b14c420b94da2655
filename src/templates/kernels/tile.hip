typedef struct {
    u32 a, b, count; // where it starts in the tile, and how much of it the operands have
    u32 staged;      // where it starts in the tile's copy in shared memory
} $k_run;

// The run with this number. Padding each row and each group of rows spreads both phases over the
// banks of shared memory.
DEVICE $k_run $k_run_at(u32 number, const walk_shape *shape, const $k_place *tile, int reading) {
    tile_phase phase = reading ? shape->in : shape->out;
    u32 fast = number & ((1u << phase.fast_bits) - 1), slow = number >> phase.fast_bits;
    $k_run run;
    run.a = (reading ? slow : fast) * (phase.along_a ? $width : 1);
    run.b = (reading ? fast : slow) * (phase.along_a ? 1 : $width);
    run.staged = run.a * shape->pitch + (run.a & ~($width - 1)) + run.b;
    i32 a_left = shape->a_extent - tile->a * shape->tile_a - run.a;
    i32 b_left = shape->b_extent - tile->b * shape->tile_b - run.b;
    i32 left = phase.along_a ? a_left : b_left;
    run.count = a_left <= 0 || b_left <= 0 ? 0 : left < $width ? left : $width;
    return run;
}

// The outputs are contiguous along axis a, and some inputs along b. A block reads a tile of those
// inputs along b into shared memory, then computes and writes it along a.
KERNEL($lanes) void $entry(PARAMETERS($k_walk)) {
    DECLARE_SHARED(shared);
    const $k_walk *walk = ARGUMENTS;
    const walk_shape *shape = &walk->shape;
    const $k_place tile = $k_locate(walk, BLOCK_INDEX);
    // @each inputs
    if (walk->staged_at[$index] >= 0) {
        EACH_LANE (lane, $lanes) {
            i64 a_step = walk->a_step[$index];
            $k_run runs[$passes];
            $vector v[$passes];
            UNROLLED
            for (u32 i = 0; i < $passes; i++) {
                runs[i] = $k_run_at(i * $lanes + lane, shape, &tile, 1);
                if (runs[i].count)
                    v[i] = load_$vector(tile.$name + runs[i].a * a_step + runs[i].b,
                                        shape->in.along_a ? a_step : 1, runs[i].count);
            }
            UNROLLED
            for (u32 i = 0; i < $passes; i++)
                if (runs[i].count)
                    stage_$vector(($type *)(shared + (u32)walk->staged_at[$index]) + runs[i].staged,
                                  shape->in.along_a ? shape->pitch : 1, v[i]);
        }
    }
    // @end
    barrier();
    EACH_LANE (lane, $lanes) {
        const i64 *steps = shape->out.along_a ? walk->a_step : walk->b_step;
        ROLLED
        for (u32 i = 0; i < $passes; i++) {
            $k_run run = $k_run_at(i * $lanes + lane, shape, &tile, 0);
            if (!run.count)
                continue;
            $k_vectors v;
            // @each inputs
            if (walk->staged_at[$index] >= 0)
                v.$name =
                    unstage_$vector(($type *)(shared + (u32)walk->staged_at[$index]) + run.staged,
                                    shape->out.along_a ? shape->pitch : 1);
            else
                v.$name = load_$vector(tile.$name + run.a * walk->a_step[$index] +
                                           run.b * walk->b_step[$index],
                                       steps[$index], run.count);
            // @end
            $k_compute(&v, walk->p.scalars);
            // @each outputs
            store_$vector(tile.$name + run.a * walk->a_step[$index] + run.b * walk->b_step[$index],
                          steps[$index], run.count, v.$name);
            // @end
        }
    }
}
