// The first `count` elements, `step` bytes apart. The last one stands for the rest.
DEVICE void load_part_$vector($vector *v, const char *from, i64 step, i32 count) {
    EACH_IN_TURN (i, $width) {
        SET(*v, i, *(const $type *)from);
        from += (i32)i + 1 < count ? step : 0;
    }
}

DEVICE void store_part_$vector(char *to, i64 step, i32 count, const $vector *v) {
    if (step == sizeof($type) && count == $width && CAN_ACCESS($vector, to)) {
        COPY_VECTOR($vector, ($type *)to, v);
        return;
    }
    EACH_IN_TURN (i, $width) {
        if ((i32)i < count)
            *($type *)to = GET(*v, i);
        to += step;
    }
}
