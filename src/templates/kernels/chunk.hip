// One stage's work on a chunk. Each lane asks for all its vectors, and then works through them.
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
        EACH_IN_TURN (i, $laneVectors) {
            $vector none = {0};
            s->$name[i] = none;
        }
        // @end
        // @each gathered
        s->$name_chunk[0] = start_$kind();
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
            $p_load_one_$name(args, s, v);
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
        if ($isHeld && $isOfRow)
            s->$name = s->$name_chunk[0];
        else
            gather_$kind(&s->$name, &s->$name_lost, s->$name_chunk[0]);
    }
    // @end
}
