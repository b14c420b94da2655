// One pass over the rows. Its stages end at the reductions along a row. A launch runs them all, or
// if rows are long and few, just one.
KERNEL($lanes) void $function(PARAMETERS($k_sweep)) {
    DECLARE_SHARED(shared);
    const $k_sweep *args = ARGUMENTS;
    const u32 lanes = $k_lanes(args), row_slots = 1u << args->shape.row_bits;
    const u32 row_block = $holdsRows ? BLOCK_INDEX
                                     : divide_long(BLOCK_INDEX, args->shape.piece_blocks.multiplier,
                                                   args->shape.piece_blocks.shift);
    const u32 rounds = $hasRounds ? args->shape.row_rounds : 1;
    const u32 first_piece = $holdsRows
                                ? 0
                                : (BLOCK_INDEX - row_block * (u32)args->shape.piece_blocks.extent) *
                                      args->shape.piece_slots;
    DECLARE_LANES($p_lane, state, lanes);
    EACH_LANE (lane, lanes) {
        $p_lane *s = OWN(state, lane);
        s->member = lane & ((1u << $k_team_bits(args)) - 1);
        s->row_slot = lane >> $k_team_bits(args) & (row_slots - 1);
        s->piece_slot = lane >> $k_team_bits(args) >> args->shape.row_bits;
        // @each columnSums
        UNROLLED
        for (u32 i = 0; i < $laneVectors * $width; i++)
            s->$name[i / $width][i % $width] = start_$kind();
        // @end
        // @each tensorSums
        s->$name = start_$kind();
        s->$name_lost = 0;
        // @end
    }

    i64 first_row = (i64)row_block * rounds << args->shape.row_bits;
    ROLLED
    for (u32 round = 0;; first_row += row_slots) {
        // A lane past the last row reads that row's values, but has no columns.
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            s->row = first_row + s->row_slot;
            s->at = $k_find_row(args, s->row < args->shape.rows ? s->row : args->shape.rows - 1, 1);
        }
        // In shared memory, rounds take turns with two places, which spares a barrier.
        const int is_split = !$isHeld && args->shape.row_scratch;
        char *partials = is_split ? args->shape.row_scratch + first_row * $recordBytes
                                  : shared + round % 2 * row_slots * $recordBytes;
        const $count slots = is_split ? args->shape.rows : ($hasRounds + 1) * row_slots;
        AWAIT_EARLIER_KERNEL();
        ADMIT_NEXT_KERNEL();
        // @each stages
        if ($isHeld || $number <= args->shape.last_stage)
            $s_run(args, state, shared, first_piece, partials, slots);
        // @end
        // @if endFunction
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            if (!(s->member | s->piece_slot | first_piece) && s->row < args->shape.rows &&
                ($isHeld || args->shape.last_stage == $lastStage))
                $endFunction(args, args->scalars, s);
        }
        // @end
        if (++round == rounds || first_row + row_slots >= args->shape.rows)
            break;
    }
    // @if acrossRows
    if (args->shape.writes & WRITES_FINE && ($isHeld || args->shape.last_stage == $lastStage))
        $p_leave_partials(args, state, shared, BLOCK_INDEX, row_block);
    // @end
}
