typedef struct {
    // @each operands
    $type $name;
    // @end
} $k_element;

DEVICE void $k_maths($k_element *e, const u64 *scalars) {
    // @insert body
}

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
