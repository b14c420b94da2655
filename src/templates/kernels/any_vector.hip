// The first `count` elements, `step` bytes apart. The last one stands for the rest.
DEVICE $vector load_part_$vector(const char *from, i64 step, i32 count) {
    $vector v;
    UNROLLED
    for (int i = 0; i < $width; i++) {
        SET(v, i, *(const $type *)from);
        from += i + 1 < count ? step : 0;
    }
    return v;
}

DEVICE void store_part_$vector(char *to, i64 step, i32 count, $vector v) {
    if (step == sizeof($type) && count == $width && CAN_ACCESS($vector, to)) {
        COPY_VECTOR($vector, ($type *)to, &v);
        return;
    }
    UNROLLED
    for (int i = 0; i < $width; i++, to += step)
        if (i < count)
            *($type *)to = GET(v, i);
}
