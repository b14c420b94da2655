// The executor's way for a GPU, on whichever device HIPJIT_DEVICE names.
#include "server/transfer.h"
#include "support/sandbox.h"

TestSuite(transfer, .init = sandbox_enter, .fini = sandbox_leave);

Test(transfer, strided_operands_go_and_return_and_gaps_are_left_alone) {
    jit_kernel *k = jit_define("f(a: i32, b: i32; s: i32) -> i32 { a * s + b }");
    assert_made(k);
    int32_t a[] = {1, 2, 3, 4, 5, 6}, b[] = {100, 200, 300}, out[2][4] = {{0, 0, 0, -1}};
    const int64_t shape[] = {2, 3};
    jit_tensor tensors[] = {{a, I32, 2, shape, (int64_t[]){1, 2}},
                            {b + 2, I32, 1, shape + 1, (int64_t[]){-1}},
                            {out, I32, 2, shape, (int64_t[]){4, 1}}};
    jit_scalar ten = jit_signed(10);
    assert_ok(transfer_launch(k, &(jit_call){0, tensors, 2, tensors + 2, 1, &ten, 1}));
    const int32_t expected[2][4] = {{310, 230, 150, -1}, {320, 240, 160, 0}};
    cr_assert_arr_eq(out, expected, sizeof out);
}

Test(transfer, dense_in_place) {
    int32_t data[] = {1, 2, 3};
    jit_tensor t = {data, I32, 1, (int64_t[]){3}, NULL};
    assert_ok(transfer_launch(jit_unary("x * x", I32), &(jit_call){0, &t, 1, &t, 1}));
    cr_assert_arr_eq(data, ((int32_t[]){1, 4, 9}), sizeof data);
}
