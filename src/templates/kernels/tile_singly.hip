// The tile variant, an element at a time. It needs no alignment, its sides may have any length, and
// a short job ends sooner so. The inputs are staged as a line along b for each a, but for any that
// there is no room for.

// A block's lanes cover several of the tile's lines in each turn. Those left over start another.
typedef struct {
    i32 place, line; // a lane's, in the first turn
    i32 lines;       // from one turn to the next
} $k_seat;

DEVICE $k_seat $k_seat_of(u32 lane, u32 side, tile_phase phase) {
    u32 line = lane * phase.multiplier >> SEAT_SHIFT;
    $k_seat seat = {(i32)(lane - line * side), (i32)line, (i32)phase.lines};
    return seat;
}

// @each inputs
// Neighbouring lanes read neighbours along b, or along a if the input does not lie across. Past
// the operands' edge they read the last element again, so that no load needs a branch.
DEVICE void $k_fetch_$name(const $k_walk *walk, const $k_place *tile, $k_span span, $k_seat seat,
                           int across, $type *parts) {
    i32 place = least(seat.place, (across ? span.b : span.a) - 1);
    char *from = (char *)walk->p.$name +
                 (tile->$name + place * (across ? walk->b_step[$index] : walk->a_step[$index]));
    i32 step = across ? walk->a_step[$index] : walk->b_step[$index];
    i32 line = seat.line, last = (across ? span.a : span.b) - 1;
    UNROLLED
    for (int i = 0; i < SINGLE_TURNS; i++) {
        line = least(line, last);
        parts[i] = *($type *)stepped(from, line, step);
        line += seat.lines;
    }
}

DEVICE void $k_put_$name(i32 pitch, $k_span span, $k_seat seat, int across, const $type *parts,
                         $type *staged) {
    i32 step = (across ? pitch : 1) * sizeof($type);
    i32 start = seat.place * (across ? 1 : pitch) * sizeof($type);
    i32 at = start + seat.line * step, last = start + ((across ? span.a : span.b) - 1) * step;
    UNROLLED
    for (int i = 0; i < SINGLE_TURNS; i++) {
        at = least(at, last);
        *($type *)((char *)staged + at) = parts[i];
        at += seat.lines * step;
    }
}

// @end
DEVICE void $k_tile_singly(const $k_walk *walk, const $k_place *tile, char *shared) {
    const tile_shape *shape = &walk->tile;
    const $k_span span = $k_span_of(walk, tile);
    // @each inputs
    $type *staged_$name = ($type *)shared;
    if ($index < $singleInputs)
        shared += (shape->a_size * shape->pitch * sizeof($type) + 7) & ~7u;
    // @end
    // Every input's loads are made before the lane waits for one.
    EACH_LANE (lane, $lanes) {
        const $k_seat along_b = $k_seat_of(lane, shape->b_size, shape->in);
        const $k_seat along_a = $k_seat_of(lane, shape->a_size, shape->out);
        // @each inputs
        const int across_$name = $inputCount == 1 || walk->staged_at[$index] >= 0;
        const $k_seat seat_$name = across_$name ? along_b : along_a;
        $type parts_$name[SINGLE_TURNS];
        if ($index < $singleInputs)
            $k_fetch_$name(walk, tile, span, seat_$name, across_$name, parts_$name);
        // @end
        // @each inputs
        if ($index < $singleInputs)
            $k_put_$name(shape->pitch, span, seat_$name, across_$name, parts_$name, staged_$name);
        // @end
    }
    barrier();
    EACH_LANE (lane, $lanes) {
        const $k_seat seat = $k_seat_of(lane, shape->a_size, shape->out);
        if (seat.line >= seat.lines || seat.place >= span.a)
            continue;
        // @each operands
        char *$name = (char *)walk->p.$name + $k_offset(walk, $index, tile->$name, seat.place, 0);
        // @end
        ROLLED
        for (i32 b = seat.line; b < span.b; b += seat.lines) {
            $k_element e;
            // @each inputs
            e.$name = $index < $singleInputs ? staged_$name[seat.place * shape->pitch + b]
                                             : *($type *)stepped($name, b, walk->b_step[$index]);
            // @end
            $k_maths(&e, walk->p.scalars);
            // @each outputs
            *($type *)stepped($name, b, walk->b_step[$index]) = e.$name;
            // @end
        }
    }
}
