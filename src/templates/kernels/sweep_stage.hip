// @if reductions
// Leaves in each of `count` neighbouring lanes the combination of all their results.
DEVICE void $s_share(const $k_sweep *args, $p_lane *state, u32 count) {
    EACH_FLIP (flip, 1, count) {
        // @each reductions
        combine_lanes_$kind(state, $k_lanes(args), $name, $name_other, flip);
        // @end
    }
}

// Partial results lie piece by piece, each with those of `count` rows.
// @each reductions
DEVICE $kind *$p_partial_$name(const $k_sweep *args, char *memory, i64 count, u32 piece, i64 row) {
    return ($kind *)(memory + $offset * $k_padded(count * args->shape.partials)) + piece * count +
           row;
}

// @end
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
        // @each loads
        // @if fillsStash
        EACH_IN_TURN (i, $laneVectors)
            if (chunk < args->shape.stash_chunks && i < args->shape.vectors)
                *$p_stash_$name(args, shared, lane, chunk, i) = s->$name[i];
        // @end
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
        $p_store_$name(args, OWN(state, lane));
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
// the results of its reductions. `slot` is the first row's place among `slots` in `partials`.
DEVICE void $s_run(const $k_sweep *args, $p_lane *state, char *shared, u32 first_piece,
                   char *partials, i64 slots, i64 slot) {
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
                const i64 first = ((i64)(base + s->piece_slot) * chunks + chunk) * chunk_columns;
                const i64 left = s->row < args->shape.rows ? args->shape.columns - first : 0;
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
            // @each reductions
            *$p_partial_$name(args, partials, slots, piece, slot + s->row_slot) = s->$name;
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
        // @each reductions
        s->$name = first < count
                       ? *$p_partial_$name(args, partials, slots, first, slot + s->row_slot)
                       : start_$kind();
        s->$name_lost = 0;
        // @end
        ROLLED
        for (u32 piece = first + gatherers; !$isHeld && piece < count; piece += gatherers) {
            // @each reductions
            gather_$kind(&s->$name, &s->$name_lost,
                         *$p_partial_$name(args, partials, slots, piece, slot + s->row_slot));
            // @end
        }
    }
    $s_share(args, state, gatherers);
    // @end
}
