// How the lanes of a team load and store their vectors of a chunk.
DEVICE $p_vector $p_vector_of(const $k_sweep *args, const $p_lane *s, u32 number) {
    i32 offset = number * ($width << $k_team_bits(args)), left = s->left - offset;
    i32 count = offset >= s->left ? 0 : $isWhole ? $width : least(left, $width);
    $p_vector v = {number, (s->column + offset) & -$width, offset, count};
    return v;
}

DEVICE int $p_streams(const $k_sweep *args) {
    return STREAMS((u64)args->shape.rows * args->shape.columns / $width * $vectorBytes);
}

// @each views
DEVICE char *$p_address_$name(const $k_sweep *args, char *first, i32 offset) {
    const i64 step = $p_step_$name(args);
    offset = offset << $upBits >> $downBits;
    return $isPacked ? stepped(first, offset, step) : first + offset * step;
}

// The elements from the lane's first vector on. It is negative for a lane that starts past the end.
DEVICE i32 $p_left_$name(const $p_lane *s) {
    return $isThere ? (s->left * (1 << $upBits) + (1 << $downBits) - 1) >> $downBits : NONE_LEFT;
}

// @if isInput
// @if isPlain
// The choice is made for each load. Around a whole loop, AMD's compiler waits after each.
DEVICE void $p_load_one_$name(const $k_sweep *args, $p_lane *s, $p_vector v) {
    const char *from = $p_address_$name(args, $p_first_$name(args, s), v.offset);
    $vector none = {0}, *to = &s->$name[v.number];
    *to = $isThere ? any_$vector() : none;
    if (!$p_count_$name(s, v))
        return;
    // @if canStream
    if ($p_streams(args))
        *to = load_streamed_$vector(from);
    else
        // @end
        *to = load_aligned_$vector(from);
}

// @end
// All of a lane's loads are made before it waits for one.
DEVICE void $p_load_$name(const $k_sweep *args, $p_lane *s) {
    // @if isPlain
    EACH_IN_TURN (i, $laneVectors)
        $p_load_one_$name(args, s, $p_vector_of(args, s, i));
    // @else
    char *first = $p_first_$name(args, s);
    // @if isSkewed
    load_skewed(s->$name, ($type *)first, $p_left_$name(s), $k_team_bits(args), $isShared);
    // @else
    const i64 step = $p_step_$name(args);
    const int in_vectors =
        step == sizeof($type) && s->left >= $width && $isThere && CAN_ACCESS($vector, first);
    if (in_vectors) {
        EACH_IN_TURN (i, $laneVectors) {
            $p_vector v = $p_vector_of(args, s, i);
            COPY_VECTOR($vector, &s->$name[i],
                        $p_address_$name(args, first, v.count == $width ? v.offset : 0));
        }
    }
    EACH_IN_TURN (i, $laneVectors) {
        $p_vector v = $p_vector_of(args, s, i);
        $vector none = {0};
        if (!in_vectors)
            s->$name[i] = none;
        if ($p_count_$name(s, v) && !(in_vectors && v.count == $width))
            load_part_$vector(&s->$name[i], $p_address_$name(args, first, v.offset), step,
                              $p_count_$name(s, v));
    }
    // @end
    // @end
}

// @if isStashed
// A long row's first chunks wait in shared memory for the later stages.
DEVICE $vector *$p_stash_$name(const $k_sweep *args, char *shared, u32 lane, u32 chunk, u32 i) {
    u32 place = (chunk * args->shape.vectors + i) * $stashBytes + $stashOffset;
    return ($vector *)(shared + args->shape.stash_at + place * $k_lanes(args)) + lane;
}

// @end
// @else
// @if isPlain
DEVICE void $p_store_$name(const $k_sweep *args, const $p_lane *s, $p_vector v) {
    char *to = $p_address_$name(args, $p_first_$name(args, s), v.offset);
    if (!$p_count_$name(s, v) || v.column & ((1 << $downBits) - 1))
        return;
    // @if canStream
    if ($p_streams(args))
        store_streamed_$vector(to, s->$name[v.number]);
    else
        // @end
        store_aligned_$vector(to, s->$name[v.number]);
}

// @else
DEVICE void $p_store_$name(const $k_sweep *args, $p_lane *s, char *shared, u32 lane) {
    char *first = $p_first_$name(args, s);
    // @if isSkewed
    if (!args->shape.transit_step) {
        EACH_IN_TURN (i, $laneVectors) {
            $p_vector v = $p_vector_of(args, s, i);
            if (v.count && $isThere)
                store_aligned_$vector($p_address_$name(args, first, v.offset), s->$name[i]);
        }
        return;
    }
    char *transit = shared + args->shape.transit_at + (lane - s->member) * args->shape.transit_step;
    store_skewed(s->$name, ($type *)first, $p_left_$name(s), $k_team_bits(args), s->member,
                 transit);
    // @else
    const i64 step = $p_step_$name(args);
    EACH_IN_TURN (i, $laneVectors) {
        $p_vector v = $p_vector_of(args, s, i);
        if ($p_count_$name(s, v))
            store_part_$vector($p_address_$name(args, first, v.offset), step, $p_count_$name(s, v),
                               &s->$name[i]);
    }
    // @end
}

// @end
// @end
// @end
