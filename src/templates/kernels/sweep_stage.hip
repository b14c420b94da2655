// @if reductions
// Leaves in each of `count` neighbouring lanes the combination of all their results. Scaled sums
// agree on their scale first, so that each is rescaled only once.
DEVICE void $s_share(const $k_sweep *args, $p_lane *state, u32 count) {
    // @each reductions
    // @if isScaledSum
    EACH_LANE (lane, $k_lanes(args))
        OWN(state, lane)->$name_top.value = OWN(state, lane)->$name.value;
    // @end
    // @end
    EACH_FLIP (flip, 1, count) {
        // @each reductions
        // @if isScaledSum
        combine_lanes_$maxKind(state, $k_lanes(args), $name_top, $name_top_other, flip);
        // @else
        combine_lanes_$kind(state, $k_lanes(args), $name, $name_other, flip);
        // @end
        // @end
    }
    // @each reductions
    // @if isScaledSum
    EACH_LANE (lane, $k_lanes(args)) {
        $p_lane *s = OWN(state, lane);
        s->$name_sum.value = s->$name.extra * rescaling_$kind(s->$name, s->$name_top.value);
        s->$name.value = s->$name_top.value;
    }
    EACH_FLIP (flip, 1, count)
        combine_lanes_$sumKind(state, $k_lanes(args), $name_sum, $name_sum_other, flip);
    EACH_LANE (lane, $k_lanes(args))
        OWN(state, lane)->$name.extra = OWN(state, lane)->$name_sum.value;
    // @end
    // @end
}

// @end
// One stage for a block's rows: the sweep along them, unless an earlier launch made it, and then
// the results of its reductions. Partial results lie piece by piece, each with a record for `slots`
// rows, and `partials` starts at the block's first row.
DEVICE void $s_run(const $k_sweep *args, $p_lane *state, char *shared, u32 first_piece,
                   char *partials, $count slots) {
    const u32 lanes = $k_lanes(args),
              chunk_columns = args->shape.vectors * $width << $k_team_bits(args);
    const int is_alone = args->shape.partials == 1 && ($isHeld || !args->shape.row_scratch);
    // @if rowFunction
    EACH_LANE (lane, lanes)
        $rowFunction(args, args->scalars, OWN(state, lane));
    // @end
    // @if sweeps
    const int sweeps = ($isHeld || $number >= args->shape.first_stage) &&
                       (!$isLast || args->shape.writes & WRITES_FINE);
    u32 chunks_done = 0;
    ROLLED
    for (u32 base = first_piece; sweeps && ($isHeld || base < args->shape.pieces);
         base += args->shape.piece_blocks.extent * args->shape.piece_slots) {
        // @each reductions
        EACH_LANE (lane, lanes) {
            OWN(state, lane)->$name = start_$kind();
            OWN(state, lane)->$name_lost = 0;
        }
        // @end
        const u32 chunks = $isHeld ? 1 : args->shape.piece_chunks;
        ROLLED
        for (u32 chunk = 0; chunk < chunks; chunk++) {
            // @if placesChunks
            EACH_LANE (lane, lanes) {
                $p_lane *s = OWN(state, lane);
                const $count first =
                    (($count)(base + s->piece_slot) * chunks + chunk) * chunk_columns;
                const $count left =
                    s->row < args->shape.rows ? ($count)args->shape.columns - first : 0;
                s->column = first + s->member * $width;
                s->left = left <= 0 ? NONE_LEFT
                                    : (i32)(left < chunk_columns ? left : chunk_columns) -
                                          (i32)s->member * $width;
            }
            // @end
            $s_chunk(args, state, shared, chunks_done++);
        }
        // @if reductions
        $s_share(args, state, 1u << $k_team_bits(args));
        EACH_LANE (lane, lanes) {
            const $p_lane *s = OWN(state, lane);
            const u32 piece = base + s->piece_slot;
            if (is_alone || s->member || piece >= args->shape.pieces || s->row >= args->shape.rows)
                continue;
            char *record = partials + (piece * slots + s->row_slot) * $recordBytes;
            // @each reductions
            *($kind *)(record + $offset) = s->$name;
            // @end
        }
        // @end
        if ($isHeld)
            break;
    }
    // @end
    // @if reductions
    if (is_alone || (!$isHeld && $number == args->shape.last_stage))
        return;
    barrier();
    const u32 gatherers = $lanes == 1 ? 1 : args->shape.gatherers;
    EACH_LANE (lane, lanes) {
        $p_lane *s = OWN(state, lane);
        const u32 first = lane & (gatherers - 1);
        const u32 count = s->row < args->shape.rows ? args->shape.partials : 0;
        const char *record = partials + (first * slots + s->row_slot) * $recordBytes;
        const i64 pitch = gatherers * slots * $recordBytes;
        // @each reductions
        s->$name = first < count ? *($kind *)(record + $offset) : start_$kind();
        s->$name_lost = 0;
        // @end
        ROLLED
        for (u32 next = first + gatherers; !$isHeld && next < count;
             next += 4 * gatherers, record += 4 * pitch) {
            // @each reductions
            $kind more_$name[4];
            load_partials_$kind(more_$name, 4, record + pitch + $offset, pitch, gatherers,
                                count - next);
            // @end
            // @each reductions
            fold_$kind(more_$name, 4);
            gather_$kind(&s->$name, &s->$name_lost, more_$name[0]);
            // @end
        }
    }
    $s_share(args, state, gatherers);
    // @end
}
