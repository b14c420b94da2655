// @each columnSums
typedef struct __attribute__((aligned($alignment))) {
    $kind at[$width];
} $p_vector_$name;

// @end
// @if acrossRows
// What the block has of the reductions across rows goes to scratch memory, for the next launch.
DEVICE void $p_leave_partials(const $k_sweep *args, $p_lane *state, u32 block, i64 row_block) {
    const u32 lanes = $k_lanes(args);
    // @if columnSums
    const i64 columns = $k_padded(args->shape.columns);
    EACH_LANE (lane, lanes) {
        const $p_lane *s = OWN(state, lane);
        const i64 partial = (row_block << args->shape.row_bits) + s->row_slot;
        EACH_IN_TURN (i, $laneVectors) {
            const i64 column = s->column + (i * $width << $k_team_bits(args));
            if (i >= args->shape.vectors || column >= args->shape.columns)
                break;
            // @each columnSums
            $p_vector_$name $name;
            UNROLLED
            for (u32 j = 0; j < $width; j++)
                $name.at[j] = s->$name[i][j];
            char *all_$name =
                args->shape.column_scratch + $offset * columns * args->shape.column_partials;
            *($p_vector_$name *)(($kind *)all_$name + partial * columns + column) = $name;
            // @end
        }
    }
    // @end
    // @if tensorSums
    const u32 bits = least($k_team_bits(args) + args->shape.row_bits, $waveBits);
    EACH_FLIP (flip, 1, 1u << bits) {
        // @each tensorSums
        combine_lanes_$kind(state, lanes, $name, $name_other, flip);
        // @end
    }
    EACH_LANE (lane, lanes) {
        if (lane & ((1u << bits) - 1))
            continue;
        // @each tensorSums
        char *all_$name =
            args->shape.tensor_scratch + $offset * $k_padded(args->shape.tensor_partials);
        (($kind *)all_$name)[block * (lanes >> bits) + (lane >> bits)] = OWN(state, lane)->$name;
        // @end
    }
    // @end
}

// @end
// One pass over the rows. Its stages end at the reductions along a row. A launch runs them all, or
// if rows are long and few, just one.
KERNEL($lanes) void $function(PARAMETERS($k_sweep)) {
    DECLARE_SHARED(shared);
    const $k_sweep *args = ARGUMENTS;
    const u32 lanes = $k_lanes(args), row_slots = 1u << args->shape.row_bits;
    const u32 row_block = divide_long(BLOCK_INDEX, args->shape.piece_blocks.multiplier,
                                      args->shape.piece_blocks.shift);
    const u32 first_piece =
        (BLOCK_INDEX - row_block * (u32)args->shape.piece_blocks.extent) * args->shape.piece_slots;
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

    i64 first_row = (i64)row_block * args->shape.row_rounds << args->shape.row_bits;
    ROLLED
    for (u32 round = 0;; first_row += row_slots) {
        // A lane past the last row reads that row's values, but has no columns.
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            s->row = first_row + s->row_slot;
            s->at = $k_find_row(args, s->row < args->shape.rows ? s->row : args->shape.rows - 1);
        }
        // In shared memory, rounds take turns with two places, which spares a barrier.
        const int is_split = !$isHeld && args->shape.row_scratch;
        char *partials = is_split ? args->shape.row_scratch : shared;
        const i64 slots = is_split ? $k_padded(args->shape.rows) : 2 * row_slots;
        const i64 slot = is_split ? first_row : round % 2 * row_slots;
        AWAIT_EARLIER_KERNEL();
        ADMIT_NEXT_KERNEL();
        // @each stages
        if ($isHeld || $number <= args->shape.last_stage)
            $s_run(args, state, shared, first_piece, partials, slots, slot);
        // @end
        // @if endFunction
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            if (!(s->member | s->piece_slot | first_piece) && s->row < args->shape.rows &&
                ($isHeld || args->shape.last_stage == $lastStage))
                $endFunction(args, args->scalars, s);
        }
        // @end
        if (++round == args->shape.row_rounds || first_row + row_slots >= args->shape.rows)
            break;
    }
    // @if acrossRows
    if (args->shape.writes & WRITES_FINE && ($isHeld || args->shape.last_stage == $lastStage))
        $p_leave_partials(args, state, BLOCK_INDEX, row_block);
    // @end
}
