// How a lane that takes one vector at a time loads and stores it.
// @each views
DEVICE char *$p_address_$name(const $k_sweep *args, const $p_lane *s, $p_vector v) {
    const i64 step = v.is_packed && !$isPlain ? sizeof($type) : $p_step_$name(args);
    return $p_place_$name(args, s, v.column, step);
}

// @if isInput
DEVICE void $p_load_$name(const $k_sweep *args, const $p_lane *s, $p_vector v) {
    $vector none = {0}, *to = v.near->$name;
    if (!$isThere)
        *to = none;
    else if ($isPlain || v.is_packed)
        *to = load_aligned_$vector($p_address_$name(args, s, v));
    else
        load_part_$vector(to, $p_address_$name(args, s, v), $p_step_$name(args),
                          $p_count_$name(s, v));
}

// @else
DEVICE void $p_store_$name(const $k_sweep *args, const $p_lane *s, $p_vector v) {
    if (!$isThere)
        return;
    if ($isPlain || v.is_packed)
        store_aligned_$vector($p_address_$name(args, s, v), v.near->$name[0]);
    else
        store_part_$vector($p_address_$name(args, s, v), $p_step_$name(args), $p_count_$name(s, v),
                           v.near->$name);
}

// @end
// @end
DEVICE int $p_is_packed(const $k_sweep *args) {
    int all = 1;
    // @each views
    all &= $isPlain || $p_step_$name(args) == sizeof($type);
    // @end
    return all;
}
