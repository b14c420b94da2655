typedef struct {
    // @each operands
    char *$name;
    // @end
    u64 scalars[$scalarSlots];
    SWEEP_ARGUMENTS($operandCount) shape;
    LEADING_ARGUMENTS($operandCount) leading;
} $k_sweep;

typedef struct {
    // @each operands
    char *$name;
    // @end
} $k_row;

// A kernel that needs only one lane on the CPU then has no loops over lanes.
DEVICE u32 $k_lanes(const $k_sweep *args) {
    return $lanes == 1 ? 1 : args->shape.lanes;
}

DEVICE u32 $k_team_bits(const $k_sweep *args) {
    return $lanes == 1 ? 0 : args->shape.team_bits;
}

// Where a row starts in each operand. It is counted along the axes from `first` on, of which the
// rows' fastest is 1.
DEVICE $k_row $k_find_row(const $k_sweep *args, u64 row, u32 first) {
    $k_row at;
    // @each operands
    at.$name = args->$name;
    // @end
    ROLLED
    for (u32 d = first; d < args->shape.rank; d++) {
        u64 outer = divide_long(row, args->leading.divisors[d - 1].multiplier,
                                args->leading.divisors[d - 1].shift);
        i64 index = row - outer * args->leading.divisors[d - 1].extent;
        // @each operands
        // @if followsRows
        at.$name += index * args->leading.operands[$index].steps[d - 1];
        // @end
        // @end
        row = outer;
    }
    // @each operands
    // @if followsRows
    at.$name += (i64)row * args->shape.operands[$index].row_step;
    // @end
    // @end
    return at;
}

// Each array in scratch memory has room for a whole number of the widest vectors.
DEVICE i64 $k_padded(i64 count) {
    return (count + 31) & ~31ll;
}
