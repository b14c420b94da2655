// The first `count` elements, `step` bytes apart. The last one stands for the rest.
DEVICE void load_part_$vector($vector *v, const char *from, i64 step, i32 count) {
    if (IS_CPU && (step == sizeof($type) || !step)) { // which becomes a masked load
        const $type *first = (const $type *)from, last = first[step ? count - 1 : 0];
        const i32 own = step ? count : 0;
        for (i32 i = 0; i < $width; i++)
            SET(*v, i, i < own ? first[i] : last);
        return;
    }
    EACH_IN_TURN (i, $width) {
        SET(*v, i, *(const $type *)from);
        from += (i32)i + 1 < count ? step : 0;
    }
}

// The rest are written to the last one's place first, so that no element needs a branch.
DEVICE void store_part_$vector(char *to, i64 step, i32 count, const $vector *v) {
    if (step == sizeof($type) && count == $width && CAN_ACCESS($vector, to)) {
        COPY_VECTOR($vector, ($type *)to, v);
    } else if (IS_CPU && step == sizeof($type)) {
        for (i32 i = 0; i < $width; i++)
            if (i < count)
                (($type *)to)[i] = GET(*v, i);
    } else {
        to += (count - 1) * step;
        EACH_IN_TURN (turn, $width) {
            const i32 i = $width - 1 - turn;
            *($type *)to = GET(*v, i);
            to -= i < count ? step : 0;
        }
    }
}
