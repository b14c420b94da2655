// Short rows whose elements lie far apart, as in a sum over experts. A lane takes $laneVectors
// whole rows, and goes along them together. They are evenly spaced on the rows' fastest axis, so
// neighbouring lanes read neighbouring rows.
typedef struct {
    $p_lane state[$laneVectors];
    // From the lane's first row. In the place of one that the job lacks, that is read again.
    i32 distance[$laneVectors], is_there[$laneVectors];
} $p_rows;

// @each views
// An element of a row's vector. The last one stands for those past the row's end.
DEVICE $type *$p_element_$name(const $k_sweep *args, const $p_rows *rows, u32 i, $p_vector v,
                               i32 j) {
    const $p_lane *s = &rows->state[$isOfTable ? i : 0];
    char *element =
        $p_first_$name(args, s) + (j < $p_count_$name(s, v) ? j : 0) * $p_step_$name(args);
    return ($type *)($isOfTable || !i ? element
                                      : stepped(element, rows->distance[i],
                                                args->leading.operands[$index].steps[0]));
}

// @end
// @each stages
DEVICE void $s_cross(const $k_sweep *args, $p_rows *rows) {
    ALWAYS_UNROLLED
    for (u32 i = 0; i < $laneVectors; i++) {
        $p_lane *s = &rows->state[i];
        // @if rowFunction
        $rowFunction(args, args->scalars, s);
        // @end
        // @each reductions
        s->$name_chunk[0] = start_$kind();
        // @end
    }
    // @if sweeps
    ROLLED
    for (i32 column = 0; column < (i32)args->shape.columns; column += $width) {
        const $p_vector v = {0, column, 0, column + 1 < (i32)args->shape.columns ? $width : 1};
        ALWAYS_UNROLLED
        for (u32 i = 0; i < $laneVectors; i++) {
            $p_lane *s = &rows->state[i];
            s->column = column;
            // @each loads
            ALWAYS_UNROLLED
            for (i32 j = 0; j < $length; j++)
                SET(s->$name[0], j, $isThere ? *$p_element_$name(args, rows, i, v, j) : 0);
            // @end
        }
        ALWAYS_UNROLLED
        for (u32 i = 0; i < $laneVectors; i++) {
            $p_lane *s = &rows->state[i];
            // @each steps
            // @each functions
            $function(args, args->scalars, s, v);
            // @end
            // @end
            // @each allStores
            ALWAYS_UNROLLED
            for (i32 j = 0; j < $length; j++) {
                $type *to = $p_element_$name(args, rows, i, v, j);
                if (rows->is_there[i] & (j < $p_count_$name(s, v)))
                    *to = GET(s->$name[0], j);
            }
            // @end
        }
    }
    // @end
    // @each reductions
    ALWAYS_UNROLLED
    for (u32 i = 0; i < $laneVectors; i++)
        rows->state[i].$name = rows->state[i].$name_chunk[0];
    // @end
}

// @end
DEVICE void $p_cross(const $k_sweep *args, i64 item) {
    const long_divisor apart = args->leading.divisors[0];
    const i64 outer = divide_long(item, apart.multiplier, apart.shift);
    const i64 inner = item - outer * apart.extent, extent = args->shape.piece_blocks.extent;
    const i32 left = apart.extent == extent ? 1 : extent - inner;
    $k_row at = $k_find_row(args, outer, 2);
    // @each operands
    // @if followsRows
    at.$name += inner * args->leading.operands[$index].steps[0];
    // @end
    // @end
    $p_rows rows = {0};
    ALWAYS_UNROLLED
    for (i32 i = 0; i < $laneVectors; i++) {
        $p_lane *s = &rows.state[i];
        rows.is_there[i] = !i || i * args->shape.rows_apart < left;
        rows.distance[i] = rows.is_there[i] ? i * args->shape.rows_apart : 0;
        s->row = outer * extent + inner + rows.distance[i];
        s->at = at;
        // @each operands
        // @if followsRows
        if (i)
            s->at.$name =
                stepped(at.$name, rows.distance[i], args->leading.operands[$index].steps[0]);
        // @end
        // @end
    }
    // @each stages
    $s_cross(args, &rows);
    // @end
    // @if endFunction
    ALWAYS_UNROLLED
    for (u32 i = 0; i < $laneVectors; i++)
        if (rows.is_there[i])
            $endFunction(args, args->scalars, &rows.state[i]);
    // @end
}

GATHERING_KERNEL($lanes, 1) void $function(PARAMETERS($k_sweep)) {
    AWAIT_EARLIER_KERNEL();
    const $k_sweep *args = ARGUMENTS;
    ADMIT_NEXT_KERNEL();
    EACH_LANE (lane, $lanes) {
        const u32 item = BLOCK_INDEX * $lanes + lane;
        if (item < args->shape.pieces)
            $p_cross(args, args->shape.rows + item);
    }
}
