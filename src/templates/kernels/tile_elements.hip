typedef struct {
    $k_walk walk;
    TILE_ARGUMENTS($operandCount) tile;
} $k_tiled;

// A block's tile: where it starts in each operand, and how much of it the operands have.
typedef struct {
    $k_place start;
    i32 a, b;
} $k_tile;

DEVICE $k_tile $k_tile_of(const $k_tiled *args, u32 block) {
    $k_tile t = {$k_locate(&args->walk, block, args->tile.b_first)};
    t.a = least(args->walk.shape.length - t.start.first * args->tile.a_size, args->tile.a_size);
    t.b = least(args->tile.b_length - t.start.second * args->tile.b_size, args->tile.b_size);
    return t;
}

// In bytes, between an operand's elements along a or along b.
DEVICE i32 $k_step(const $k_tiled *args, u32 operand, int along_b) {
    return along_b ? args->tile.operands[operand].b_step
                   : args->walk.shape.operands[operand].element_step;
}

// A block's lanes cover several of the tile's lines at once, and then move on by as many.
typedef struct {
    i32 place, line, lines;
} $k_spot;

DEVICE $k_spot $k_spot_of(u32 lane, u32 side, tile_lines dealt) {
    u32 line = lane * dealt.multiplier >> LINE_SHIFT;
    $k_spot spot = {(i32)(lane - line * side), (i32)line, (i32)dealt.lines};
    return spot;
}

// @each inputs
// Neighbouring lanes read neighbours along b, or along a if the input does not lie across. Past
// the operands' edge they read the last element again, so that no load needs a branch.
DEVICE void $k_fetch_$name(const $k_tiled *args, const $k_tile *t, $k_spot spot, int across,
                           $type *parts) {
    i32 place = least(spot.place, (across ? t->b : t->a) - 1);
    char *from =
        (char *)args->walk.p.$name + (t->start.$name + place * $k_step(args, $index, across));
    i32 step = $k_step(args, $index, !across), line = spot.line, last = (across ? t->a : t->b) - 1;
    UNROLLED
    for (int i = 0; i < LANE_ELEMENTS; i++) {
        line = least(line, last);
        parts[i] = *($type *)stepped(from, line, step);
        line += spot.lines;
    }
}

DEVICE void $k_put_$name(i32 pitch, const $k_tile *t, $k_spot spot, int across, const $type *parts,
                         $type *staged) {
    i32 step = (across ? pitch : 1) * sizeof($type);
    i32 start = spot.place * (across ? 1 : pitch) * sizeof($type);
    i32 at = start + spot.line * step, last = start + ((across ? t->a : t->b) - 1) * step;
    UNROLLED
    for (int i = 0; i < LANE_ELEMENTS; i++) {
        at = least(at, last);
        *($type *)((char *)staged + at) = parts[i];
        at += spot.lines * step;
    }
}

// @end
// A tile of single elements. It needs no alignment, its sides may have any length, and a short job
// ends sooner so. The inputs that there is room for are staged as a line along b for each a.
DEVICE void $k_tile_by_element(const $k_tiled *args, const $k_tile *t, char *shared) {
    const u32 pitch = args->tile.pitch;
    // @each inputs
    $type *staged_$name = ($type *)(shared + ($index ? args->tile.operands[$index].staged_at : 0));
    // @end

    // Every input's loads are made before the lane waits for one.
    EACH_LANE (lane, $lanes) {
        const $k_spot along_b = $k_spot_of(lane, args->tile.b_size, args->tile.along_b);
        const $k_spot along_a = $k_spot_of(lane, args->tile.a_size, args->tile.along_a);
        // @each inputs
        const int across_$name = $inputCount == 1 || args->tile.operands[$index].is_across;
        const $k_spot spot_$name = across_$name ? along_b : along_a;
        $type parts_$name[LANE_ELEMENTS];
        if ($index < $stagedInputs)
            $k_fetch_$name(args, t, spot_$name, across_$name, parts_$name);
        // @end
        // @each inputs
        if ($index < $stagedInputs)
            $k_put_$name(pitch, t, spot_$name, across_$name, parts_$name, staged_$name);
        // @end
    }
    barrier();

    EACH_LANE (lane, $lanes) {
        const $k_spot spot = $k_spot_of(lane, args->tile.a_size, args->tile.along_a);
        if (spot.line >= spot.lines || spot.place >= t->a)
            continue;
        // @each operands
        char *$name =
            (char *)args->walk.p.$name + (t->start.$name + spot.place * $k_step(args, $index, 0));
        // @end
        ROLLED
        for (i32 b = spot.line; b < t->b; b += spot.lines) {
            $k_element e;
            // @each inputs
            e.$name = $index < $stagedInputs
                          ? staged_$name[spot.place * pitch + b]
                          : *($type *)stepped($name, b, $k_step(args, $index, 1));
            // @end
            $k_maths(&e, args->walk.p.scalars);
            // @each outputs
            *($type *)stepped($name, b, $k_step(args, $index, 1)) = e.$name;
            // @end
        }
    }
}
