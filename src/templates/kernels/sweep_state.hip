// What a lane keeps in one pass.
typedef struct {
    u32 member, row_slot, piece_slot; // its place in its team, and its team's in the block
    i64 row, column;                  // the column of its first vector in the chunk
    i32 left;                         // columns from there to the end of the chunk or the row
    $k_row at;
    // @each values
    $type $name$extents ARRAY_IN_LANE;
    // @end
    // @each views
    $vector $name[$isSerial ? 1 : $laneVectors] ARRAY_IN_LANE;
    // @end
    // @each reductions
    $kind $name$extents ARRAY_IN_LANE, $name_other;
    // @if isGathered
    $kind $name_chunk[$spread] ARRAY_IN_LANE;
    $type $name_lost;
    // @end
    // @if isScaledSum
    $maxKind $name_top, $name_top_other;
    $sumKind $name_sum, $name_sum_other;
    // @end
    // @end
} $p_lane;

// One of a lane's vectors: its number, its first column and how far that is from the lane's first,
// and how many of its columns the row has.
typedef struct {
    u32 number;
    i64 column;
    i32 offset, count;
    // @if isSerial
    $p_lane *near; // has the values that only this vector needs
    int is_packed; // it is whole, and contiguous in every operand
    // @end
} $p_vector;

// @each views
DEVICE i64 $p_step_$name(const $k_sweep *args) {
    return $isPacked ? sizeof($type) : args->shape.operands[$index].column_step;
}

// A view has 2^$upBits elements for every 2^$downBits columns.
DEVICE char *$p_place_$name(const $k_sweep *args, const $p_lane *s, i64 column, i64 step) {
    column += $isSecondHalf * args->shape.columns;
    return $start + (column << $upBits >> $downBits) * step;
}

DEVICE char *$p_first_$name(const $k_sweep *args, const $p_lane *s) {
    return $p_place_$name(args, s, s->column, $p_step_$name(args));
}

DEVICE i32 $p_count_$name(const $p_lane *s, $p_vector v) {
    return $isThere ? ((v.count << $upBits) + (1 << $downBits) - 1) >> $downBits : 0;
}

// @end
