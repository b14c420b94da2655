// An operand that is converted a vector at a time meets the maths as f32.
typedef struct {
    // @each operands
    $type $name;
    // @if isPacked
    f32 $name_wide;
    // @end
    // @end
} $k_element;

DEVICE void $k_$maths($k_element *e, const u64 *scalars) {
    // @insert body
}

// @if anyPacked
DEVICE void $k_maths($k_element *e, const u64 *scalars) {
    // @each inputs
    // @if isPacked
    e->$name_wide = from_$type(e->$name);
    // @end
    // @end
    $k_wide_maths(e, scalars);
    // @each outputs
    // @if isPacked
    e->$name = to_$type(e->$name_wide);
    // @end
    // @end
}

// @end
typedef struct {
    // @each operands
    $vector $name;
    // @end
} $k_vectors;

// Every variant's arguments start with these.
typedef struct {
    // @each operands
    $type *$name;
    // @end
    u64 scalars[$scalarSlots];
} $k_operands;
