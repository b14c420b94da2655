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
// @if sweeps
DEVICE void $s_chunk(const $k_sweep *args, $p_lane *state, char *shared, u32 chunk) {
    const u32 lanes = $k_lanes(args);
    EACH_LANE (lane, lanes) {
        $p_lane *s = OWN(state, lane);
        // @each loads
        // @if readsStash
        if (chunk < args->shape.stash_chunks) {
            EACH_IN_TURN (i, $laneVectors)
                if (i < args->shape.vectors)
                    s->$name[i] = *$p_stash_$name(args, shared, lane, chunk, i);
        } else
            // @end
            $p_load_$name(args, s);
        // @end
        // @if loads
        END_OF_LOADS();
        // @end
        // @each loads
        // @if fillsStash
        EACH_IN_TURN (i, $laneVectors)
            if (chunk < args->shape.stash_chunks && i < args->shape.vectors)
                *$p_stash_$name(args, shared, lane, chunk, i) = s->$name[i];
        // @end
        // @end
        // @each lateStores
        // What an earlier chunk left would take up registers all along.
        EACH_IN_TURN (i, IS_CPU ? 0 : $laneVectors) {
            $vector none = {0};
            s->$name[i] = none;
        }
        // @end
        // @each gathered
        for (u32 i = 0; i < SPREAD; i++)
            s->$name_chunk[i] = start_$kind();
        // @end
    }
    EACH_IN_TURN (i, $laneVectors) {
        if ($hasExchanges || IS_CPU ? i >= args->shape.vectors
                                    : !$p_vector_of(args, state, i).count)
            break;
        // @each steps
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            $p_vector v = $p_vector_of(args, s, i);
            if (!v.count && !$hasExchanges)
                continue;
            // @each lateLoads
            $vector none_$name = {0};
            s->$name[i] = none_$name;
            if ($p_count_$name(s, v))
                s->$name[i] =
                    load_aligned_$vector($p_address_$name(args, $p_first_$name(args, s), v.offset));
            // @end
            // @each functions
            $function(args, args->scalars, s, v);
            // @end
            // @each stores
            $p_store_$name(args, s, v);
            // @end
        }
        // @each exchanges
        EACH_FLIP (flip, 1, $groupLanes)
            combine_lanes_$kind(state, lanes, $name[0], $name_other, flip);
        // @end
        // @end
    }
    // @each lateStores
    EACH_LANE (lane, lanes)
        $p_store_$name(args, OWN(state, lane), shared, lane);
    // @end
    // @each gathered
    EACH_LANE (lane, lanes) {
        $p_lane *s = OWN(state, lane);
        fold_$kind(s->$name_chunk, SPREAD);
        if ($isHeld && $isOfRow)
            s->$name = s->$name_chunk[0];
        else
            gather_$kind(&s->$name, &s->$name_lost, s->$name_chunk[0]);
    }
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
