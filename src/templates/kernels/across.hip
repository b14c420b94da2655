// @each kinds
// @if members
// Combines the partial results of 2^`bits` columns from `first`, into the first places of each
// reduction's array in shared memory. The other bits of a lane's number say which partials it adds.
DEVICE void $p_combine_$level(const $k_sweep *args, char *shared, char *scratch, i64 count,
                              i64 columns, i64 pitch, i64 first, u32 bits) {
    const u32 lanes = $k_lanes(args);
    barrier();
    EACH_LANE (lane, lanes) {
        const i64 column = first + (lane & ((1u << bits) - 1));
        // @each members
        const $kind *from_$name = ($kind *)(scratch + $offset * $k_padded(count * pitch)) + column;
        $kind $name = start_$kind();
        $type lost_$name = 0;
        // @end
        const u32 end = column < columns ? count : 0, step = lanes >> bits;
        ROLLED
        for (u32 next = lane >> bits; next < end; next += 8 * step) {
            // @each members
            $kind more_$name[8];
            load_partials_$kind(more_$name, 8, (const char *)(from_$name + next * pitch),
                                step * pitch * sizeof($kind), step, end - next);
            // @end
            // @each members
            fold_$kind(more_$name, 8);
            gather_$kind(&$name, &lost_$name, more_$name[0]);
            // @end
        }
        // @each members
        (($kind *)(shared + $offset * lanes))[lane] = $name;
        // @end
    }
    ROLLED
    for (u32 half = lanes / 2; half >> bits; half /= 2) {
        barrier();
        EACH_LANE (lane, lanes) {
            if (lane >= half)
                continue;
            // @each members
            $kind *$name = ($kind *)(shared + $offset * lanes) + lane;
            *$name = combine_$kind(*$name, $name[half]);
            // @end
        }
    }
    barrier();
}

// @end
// @end
// Ends a pass: combines its reductions across rows, and keeps their results for later passes. That
// of the last pass also writes the outputs that are per column or per tensor.
KERNEL($lanes) void $function(PARAMETERS($k_sweep)) {
    AWAIT_EARLIER_KERNEL();
    DECLARE_SHARED(shared);
    const $k_sweep *args = ARGUMENTS;
    const u32 lanes = $k_lanes(args), bits = args->shape.team_bits;
    const i64 columns = args->shape.columns;
    char *column_shared = shared + $tensorBytes * lanes;
    // @if tensorSums
    $p_combine_tensor(args, shared, args->shape.tensor_scratch, args->shape.tensor_partials, 1, 1,
                      0, 0);
    // @end
    // @if hasColumns
    ROLLED
    for (i64 first = (i64)BLOCK_INDEX << bits; first < columns && args->shape.writes & WRITES_FINE;
         first += args->shape.piece_blocks.extent << bits) {
        // @if columnSums
        $p_combine_column(args, column_shared, args->shape.column_scratch,
                          args->shape.column_partials, columns, $k_padded(columns), first, bits);
        // @end
        EACH_LANE (lane, lanes)
            if (!(lane >> bits) && first + lane < columns)
                $p_finish_column(args, args->scalars, shared, column_shared, first + lane, lane);
    }
    // @end
    // @if hasTensor
    EACH_LANE (lane, lanes)
        if (!(lane | BLOCK_INDEX) && args->shape.writes & WRITES_COARSE)
            $p_finish_tensor(args, args->scalars, shared, column_shared, 0, 0);
    // @end
}
