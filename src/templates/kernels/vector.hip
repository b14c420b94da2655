VECTOR($vector, $type, $width);

// A run is `count` elements, `step` apart. Past the count, the last one is repeated.
DEVICE $vector gather_$vector(const $type *from, i64 step, u32 count) {
    $vector v;
    UNROLLED
    for (u32 i = 0; i < $width; i++)
        v.at[i] = from[(i < count ? i : count - 1) * step];
    return v;
}

DEVICE void scatter_$vector($type *to, i64 step, u32 count, $vector v) {
    UNROLLED
    for (u32 i = 0; i < $width; i++)
        if (i < count)
            to[i * step] = v.at[i];
}

// The same, in one access where the run allows it.
DEVICE $vector load_$vector(const $type *from, i64 step, u32 count) {
    if (step == 1 && count == $width && CAN_ACCESS($vector, from))
        return *(const $vector *)from;
    if (step == 0)
        return gather_$vector(from, 0, 1);
    return gather_$vector(from, step, count);
}

DEVICE void store_$vector($type *to, i64 step, u32 count, $vector v) {
    if (step == 1 && count == $width && CAN_ACCESS($vector, to))
        *($vector *)to = v;
    else
        scatter_$vector(to, step, count, v);
}

// A whole run in shared memory, where a contiguous one is always aligned.
DEVICE $vector unstage_$vector(const $type *from, u32 step) {
    if (step == 1)
        return *ASSUME_ALIGNED(const $vector, from);
    $vector v;
    UNROLLED
    for (u32 i = 0; i < $width; i++)
        v.at[i] = from[i * step];
    return v;
}

DEVICE void stage_$vector($type *to, u32 step, $vector v) {
    if (step == 1) {
        *ASSUME_ALIGNED($vector, to) = v;
        return;
    }
    UNROLLED
    for (u32 i = 0; i < $width; i++)
        to[i * step] = v.at[i];
}
