// @each longMaths
// NVRTC compiles each copy afresh. This runs to hundreds of instructions, so a call costs little.
OUT_OF_LINE f64 only_$name(f64 x) {
    return $name(x);
}
DEVICE f64 call_$name(f64 x) {
    return only_$name(x);
}
#define $name(x) call_$name(x)

// @end
