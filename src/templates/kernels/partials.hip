// @each columnSums
typedef struct __attribute__((aligned($alignment))) {
    $kind at[$width];
} $p_vector_$name;

// @end
// @if columnSums
// Adds the sums per column of the block's last `half` rows to those of the `half` before them.
DEVICE void $p_merge_rows(const $k_sweep *args, $p_lane *state, char *shared, u32 half) {
    const u32 lanes = $k_lanes(args), team_bits = $k_team_bits(args);
    EACH_IN_TURN (adds, 2) {
        barrier();
        EACH_LANE (lane, lanes) {
            $p_lane *s = OWN(state, lane);
            const u32 row = s->row_slot - (adds ? 0 : half);
            if (row >= half)
                continue;
            const u32 place = ((s->piece_slot * half + row) << team_bits) + s->member;
            // @each columnSums
            EACH_IN_TURN (i, $laneVectors) {
                $p_vector_$name *kept =
                    ($p_vector_$name *)(shared + $offset * $laneVectors * $width * (lanes / 2)) +
                    i * (lanes / 2) + place;
                UNROLLED
                for (u32 j = 0; j < $width; j++)
                    if (adds)
                        s->$name[i][j] = combine_$kind(s->$name[i][j], kept->at[j]);
                    else
                        kept->at[j] = s->$name[i][j];
            }
            // @end
        }
    }
}

// @end
// What the block has of the reductions across rows goes to scratch memory, for the next launch.
DEVICE void $p_leave_partials(const $k_sweep *args, $p_lane *state, char *shared, u32 block,
                              i64 row_block) {
    const u32 lanes = $k_lanes(args);
    // @if columnSums
    const u32 kept_bits = args->shape.row_bits - args->shape.merged_bits;
    ROLLED
    for (u32 half = 1u << args->shape.row_bits >> 1; half >> kept_bits; half /= 2)
        $p_merge_rows(args, state, shared, half);
    const i64 columns = $k_padded(args->shape.columns);
    EACH_LANE (lane, lanes) {
        const $p_lane *s = OWN(state, lane);
        const i64 partial = (row_block << kept_bits) + s->row_slot;
        EACH_IN_TURN (i, $laneVectors) {
            const i64 column = s->column + (i * $width << $k_team_bits(args));
            if (s->row_slot >> kept_bits || i >= args->shape.vectors ||
                column >= args->shape.columns)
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
