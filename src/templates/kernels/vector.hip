VECTOR($vector, $type, $width);

DEVICE $vector load_aligned_$vector(const void *from) {
    return *(const $vector *)from;
}

DEVICE void store_aligned_$vector(void *to, $vector v) {
    *($vector *)to = v;
}

// For a vector that is not loaded, and whose values do not count.
DEVICE $vector any_$vector(void) {
    $vector v = {0};
#ifdef LEAVE_UNSET
    LEAVE_UNSET(v);
#endif
    return v;
}

// Elements that are a constant number apart.
DEVICE $vector read_$vector(const $type *from, int step) {
    $vector v;
    UNROLLED
    for (int i = 0; i < $width; i++)
        SET(v, i, from[i * step]);
    return v;
}

// Aligned only as an element is. A copy of one compiles sooner than a loop over its elements.
typedef struct {
    $type at[$width];
} loose_$vector;

DEVICE $vector load_$vector(const void *from) {
    $vector v;
    if (CAN_ACCESS($vector, from))
        COPY_VECTOR($vector, &v, (const $type *)from);
    else
        *(loose_$vector *)&v = *(const loose_$vector *)from;
    return v;
}

DEVICE void store_$vector($type *to, $vector v) {
    if (CAN_ACCESS($vector, to))
        COPY_VECTOR($vector, to, &v);
    else
        *(loose_$vector *)to = *(const loose_$vector *)&v;
}

// The same, for memory that will not be used again while a cache could hold it.
DEVICE $vector load_streamed_$vector(const void *from) {
#if STREAMED_BYTES && !IS_CPU
    if (CAN_ACCESS($vector, from)) {
        $vector v;
        STREAM_IN($vector, v, from);
        return v;
    }
#endif
    return load_$vector(from);
}

DEVICE void store_streamed_$vector(void *to, $vector v) {
#if STREAMED_BYTES && !IS_CPU
    if (CAN_ACCESS($vector, to)) {
        STREAM_OUT($vector, to, v);
        return;
    }
#endif
    store_$vector(($type *)to, v);
}

// A run is `count` elements, `step` bytes apart. The rest of its vector is read from, and written
// to, the last one's place, so that no access needs a branch.
DEVICE $type *in_run_$vector(void *run, i32 step, i32 count, i32 i) {
    return ($type *)(i ? stepped((char *)run, least(i, count - 1), step) : (char *)run);
}

DEVICE $vector gather_$vector(void *from, i32 step, i32 count) {
    $vector v;
    UNROLLED
    for (int i = 0; i < $width; i++)
        SET(v, i, *in_run_$vector(from, step, count, i));
    return v;
}

// Backwards, so that the last element is the last thing written to its place.
DEVICE void scatter_$vector(void *to, i32 step, i32 count, $vector v) {
    UNROLLED
    for (int i = $width - 1; i >= 0; i--)
        *in_run_$vector(to, step, count, i) = GET(v, i);
}

// Any run, in one access where that is possible.
DEVICE $vector load_run_$vector(void *from, i32 step, i32 count) {
    if (step == sizeof($type) && count == $width)
        return load_$vector(from);
    return gather_$vector(from, step, count);
}

DEVICE void store_run_$vector(void *to, i32 step, i32 count, $vector v) {
    if (step == sizeof($type) && count == $width && CAN_ACCESS($vector, to))
        COPY_VECTOR($vector, ($type *)to, &v);
    else
        scatter_$vector(to, step, count, v);
}
