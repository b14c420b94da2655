// A partial result of a reduction. `start` is that of no values, and `combine` gives the same bits
// for either order of its operands. `gather` adds one to a running total of many.
typedef struct {
    $type value;
    // @if extraType
    $extraType extra;
    // @end
} $kind;

// @if isSum
DEVICE $kind start_$kind(void) {
    $kind none = {0};
    return none;
}

DEVICE $kind combine_$kind($kind a, $kind b) {
    // @if isFloat
    a.value += b.value;
    // @else
    a.value = (u64)a.value + (u64)b.value;
    // @end
    return a;
}

// @end
// @if isMax
DEVICE $kind start_$kind(void) {
    $kind none = {$lowest};
    return none;
}

DEVICE $kind combine_$kind($kind a, $kind b) {
    // @if isPeak
    a.value = larger_magnitude(a.value, b.value);
    // @else
    // @if isFloat
    a.value = larger_$type(a.value, b.value);
    // @else
    a.value = a.value > b.value ? a.value : b.value;
    // @end
    // @end
    return a;
}

// @end
// @if isArgmax
DEVICE $kind start_$kind(void) {
    $kind none = {$lowest, 0x7fffffffffffffff};
    return none;
}

// The largest value, where NaN is larger than any, and its first index.
DEVICE $kind combine_$kind($kind a, $kind b) {
    int a_reaches = (a.value >= b.value) | (a.value != a.value);
    int b_reaches = (b.value >= a.value) | (b.value != b.value);
    int takes_b = b_reaches & (!a_reaches | (b.extra < a.extra));
    $kind best = {takes_b ? b.value : a.value, takes_b ? b.extra : a.extra};
    return best;
}

// @end
// @if isScaledSum
DEVICE $kind start_$kind(void) {
    $kind none = {$lowest, 0};
    return none;
}

// It stands for extra * exp(value). This gives the factor that takes it to a value no smaller.
DEVICE $type rescaling_$kind($kind a, $type value) {
    return a.value == value ? 1 : decay_$type(a.value - value);
}

DEVICE $kind combine_$kind($kind a, $kind b) {
    $kind low = a.value < b.value ? a : b, high = a.value < b.value ? b : a;
    high.extra += low.extra * rescaling_$kind(low, high.value);
    return high;
}

// @end
// Without `lost`, the error of a long sum of floats would grow with its length.
DEVICE void gather_$kind($kind *total, $type *lost, $kind more) {
    // @if isScaledSum
    $type value = fmax_$type(total->value, more.value), factor = rescaling_$kind(*total, value);
    $kind scaled = {value, total->extra * factor};
    *total = scaled;
    *lost *= factor;
    add_carefully_$type(&total->extra, lost, more.extra * rescaling_$kind(more, value));
    // @else
    // @if isFloatSum
    add_carefully_$type(&total->value, lost, more.value);
    // @else
    *total = combine_$kind(*total, more);
    // @end
    // @end
}

DEVICE void fold_half_$kind($kind *all, const int half) {
    UNROLLED
    for (int i = 0; i < half; i++)
        all[i] = combine_$kind(all[i], all[i + half]);
}

// Combines a power of two of them, up to 1,024, into the first. As nested loops this is neither
// unrolled nor vectorised.
DEVICE void fold_$kind($kind *all, int count) {
    for (; count > 64; count /= 2)
        fold_half_$kind(all, count / 2);
        // @if isSingleMax
#ifdef NATIVE_LARGEST
    all->value = native_largest(&all->value, count);
    return;
#endif
    // @end
    fold_half_$kind(all, count / 2);
    fold_half_$kind(all, count / 4);
    fold_half_$kind(all, count / 8);
    fold_half_$kind(all, count / 16);
    fold_half_$kind(all, count / 32);
    fold_half_$kind(all, count / 64);
}

// Loads `count` of them, `pitch` bytes apart, before any is waited for. Their numbers rise by
// `step`, and there are none from `end` on.
DEVICE void load_partials_$kind($kind *all, const u32 count, const char *from, i64 pitch, u32 step,
                                u32 end) {
    UNROLLED
    for (u32 i = 0; i < count; i++, from += pitch)
        all[i] = !i || i * step < end ? *(const $kind *)from : start_$kind();
}

// Few vectors are short, so a branch spares the others.
DEVICE void cut_short_$kind($kind *all, const int count, i32 kept) {
    if (__builtin_expect(kept >= count, 1))
        return;
    UNROLLED
    for (int i = 0; i < count; i++)
        if (i >= kept)
            all[i] = start_$kind();
}

DEVICE void fold_group_$kind($kind *all, const int count, i32 is_there) {
    fold_$kind(all, count);
    if (!is_there)
        all[0] = start_$kind();
}

// Combines one of them into the total, with no array indexed by a variable.
DEVICE void pick_$kind($kind *total, const $kind *all, const int count, i32 place) {
    $kind picked = all[0];
    UNROLLED
    for (int i = 1; i < count; i++)
        picked.value = i == place ? all[i].value : picked.value;
    *total = combine_$kind(*total, picked);
}

// Combines `field` in each lane with that of the lane whose number differs by `flip`. The flips of
// one reduction must rise from 1.
#define combine_lanes_$kind(state, lanes, field, spare, flip)                                      \
    do {                                                                                           \
        EACH_LANE (lane, lanes)                                                                    \
            OWN(state, lane)->spare = exchange_$kind(OTHER_LANE(state, lane, flip)->field, flip);  \
        EACH_LANE (lane, lanes)                                                                    \
            OWN(state, lane)->field = combine_$kind(retain_$kind(OWN(state, lane)->field, flip),   \
                                                    OWN(state, lane)->spare);                      \
    } while (0)
DEVICE $kind exchange_$kind($kind offered, u32 flip) {
    offered.value = swap_$type(offered.value, flip);
    // @if extraType
    offered.extra = swap_$extraType(offered.extra, flip);
    // @end
    return offered;
}
DEVICE $kind retain_$kind($kind offered, u32 flip) {
    offered.value = keep_$type(offered.value, flip);
    // @if extraType
    offered.extra = keep_$extraType(offered.extra, flip);
    // @end
    return offered;
}
