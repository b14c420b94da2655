// Kernels with levels, by each way that moves their operands: to the daemon in shared or staged
// memory, and from its executor to a device.
#include "server/harness.h"

#include "jit/kernel.h"
#include "plan/call_layout.h"
#include "plan/compact.h"
#include "server/transfer.h"

#include <stdlib.h>

TestSuite(levels, .init = sandbox_enter_cpu, .fini = sandbox_leave);

enum { ROOM = 64 };

typedef struct {
    jit_context *context;
    jit_status (*launch)(jit_kernel *k, const jit_call *call);
    int32_t *memory; // each launch finds i in element i
} route;

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static jit_tensor at(const route *r, int offset, int rank, const int64_t *shape,
                     const int64_t *strides) {
    return (jit_tensor){r->memory + offset, I32, rank, shape, strides};
}

// `changes` are pairs of an element and its new value, up to -1. No other element may change.
static void check(const route *r, const char *definition, const jit_tensor *tensors,
                  const int64_t *changes) {
    int32_t expected[ROOM];
    for (int i = 0; i < ROOM; i++)
        expected[i] = r->memory[i] = i;
    for (; *changes >= 0; changes += 2)
        expected[changes[0]] = (int32_t)changes[1];
    jit_kernel *k = jit_define_in(r->context, definition);
    assert_made(k);
    const jit_signature *s = jit_signature_of(k);
    assert_ok(r->launch(
        k, &(jit_call){0, tensors, s->input_count, tensors + s->input_count, s->output_count}));
    for (int i = 0; i < ROOM; i++)
        cr_assert_eq(r->memory[i], expected[i], "%s left %d in element %d", s->name, r->memory[i],
                     i);
}

static void check_sums(const route *r) {
    static const char sums[] = "sums(x: T, w per column, b per row) -> (T, T, T, T) {"
                               "  v = x*w + b; sum(v), sum(v, per column), sum(v, per tensor),"
                               "  sum(v, per 2) }";
    // x is [[0, 2, 4], [1, 3, 5]], w is [3, 2, 1] and b is [7, 9], so v is [[7, 11, 11], [12, 15,
    // 14]].
    jit_tensor full[] = {at(r, 0, 2, LIST(2, 3), LIST(1, 2)), at(r, 3, 1, LIST(3), LIST(-1)),
                         at(r, 7, 2, LIST(2, 1), LIST(2, 1)), at(r, 20, 1, LIST(2), LIST(3)),
                         at(r, 30, 1, LIST(3), NULL),         at(r, 40, 0, NULL, NULL),
                         at(r, 50, 2, LIST(2, 2), LIST(4, 1))};
    check(r, sums, full,
          LIST(20, 29, 23, 41, 30, 19, 31, 26, 32, 25, 40, 70, 50, 18, 51, 11, 54, 27, 55, 14, -1));
    jit_tensor no_columns[] = {{NULL, I32, 2, LIST(2, 0)},
                               {NULL, I32, 1, LIST(0)},
                               full[2],
                               full[3],
                               {NULL, I32, 1, LIST(0)},
                               full[5],
                               {NULL, I32, 2, LIST(2, 0)}};
    check(r, sums, no_columns, LIST(20, 0, 23, 0, 40, 0, -1));
    jit_tensor no_rows[] = {{NULL, I32, 2, LIST(0, 3)}, full[1], {NULL, I32, 1, LIST(0)},
                            {NULL, I32, 1, LIST(0)},    full[4], full[5],
                            {NULL, I32, 2, LIST(0, 2)}};
    check(r, sums, no_rows, LIST(30, 0, 31, 0, 32, 0, 40, 0, -1));
}

static void check_places(const route *r) {
    // Ten axes, of which the two that count rows run against their order in memory.
    jit_tensor x =
        at(r, 8, 10, LIST(2, 1, 1, 1, 1, 1, 1, 1, 2, 2), LIST(2, 0, 0, 0, 0, 0, 0, 0, -4, 1));
    check(r, "swap(x) -> i32 { a, b = halves(x); concat(b, a) + 100*row() }", (jit_tensor[]){x, x},
          LIST(8, 9, 9, 8, 4, 105, 5, 104, 10, 211, 11, 210, 6, 307, 7, 306, -1));
}

static void check_tables(const route *r) {
    // Rows 3 and 5 of a table of four rows, the second of which is not there, go to slots 2 and 0.
    jit_tensor tensors[] = {at(r, 10, 2, LIST(4, 2), NULL), at(r, 6, 1, LIST(4), LIST(-2)),
                            at(r, 3, 1, LIST(2), LIST(2)), at(r, 2, 1, LIST(2), LIST(-2)),
                            at(r, 30, 2, LIST(4, 2), LIST(3, 1))};
    static const char move[] = "move(from: T[] per column, code: T[], i per row, slot per row)"
                               "  -> T[slot] { from[i] + code[column()] }";
    check(r, move, tensors, LIST(36, 22, 37, 21, 30, 6, 31, 4, -1));
    tensors[4].strides = NULL;
    check(r, move, tensors, LIST(34, 22, 35, 21, 30, 6, 31, 4, -1));
}

static void check_nibbles(const route *r) {
    // The low bytes of elements 33 and 35 hold the columns 1, 2 and 3, 2.
    jit_tensor tensors[] = {{r->memory + 33, JIT_U4, 2, LIST(1, 2), LIST(0, 8)},
                            {r->memory + 1, JIT_U4, 2, LIST(1, 2), NULL}};
    check(r, "f(q) -> u4 { q + column() }", tensors, LIST(1, 0x5531, -1));
}

Test(levels, every_operand_reaches_the_daemon_and_its_device_at_its_level) {
    process daemon = SERVE(NULL);
    jit_context *remote = jit_context_create(&(jit_options){.device = "daemon"});
    int32_t host[ROOM];
    const route routes[] = {{remote, jit_launch, jit_alloc_in(remote, sizeof host)},
                            {remote, jit_launch, host},
                            {NULL, transfer_launch, host}};
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++) {
        check_sums(r);
        check_places(r);
        check_tables(r);
        check_nibbles(r);
    }
    cr_assert_eq(metric("runs"), 2 * 7);
    cr_assert_eq(jit_count(remote, JIT_DAEMON_HITS) + jit_count(remote, JIT_COMPILES), 0);

    jit_kernel *k = jit_backward_for(jit_define_in(remote, "f(x, w per column) { x*w }"), "w");
    float x[] = {1, 2, 3, 4}, dw[2];
    jit_tensor tensors[] = {{x, F32, 2, LIST(2, 2)},
                            {x, F32, 2, LIST(2, 2)},
                            {x, F32, 1, LIST(2)},
                            {dw, F32, 1, LIST(2)}};
    assert_ok(jit_launch(k, &(jit_call){0, tensors, 3, tensors + 3, 1}));
    cr_assert(dw[0] == 10 && dw[1] == 20 && metric("runs") == 15);
    jit_context_destroy(remote);
    daemon_stop(daemon);
}

Test(levels, a_staged_table_does_not_undo_what_others_wrote_to_its_other_rows) {
    const jit_kernel *k = jit_define("f(x: i32, slot: i32 per row) -> i32[slot] { x }");
    int32_t x[2], slot, table[2][2] = {{1, 2}, {3, 4}}, staged[2][2];
    jit_tensor tensors[] = {{x, I32, 1, LIST(2)}, {&slot, I32}, {table, I32, 2, LIST(2, 2)}};
    layout own, packed;
    assert_ok(layout_of_call(k->program, &(jit_call){0, tensors, 2, tensors + 2, 1}, &own));
    packed = own;
    packed_place(&packed, 2, (char *)staged);
    char *before = NULL;
    assert_ok(packed_fill(k->program, &packed, &own, 2, &before));
    staged[1][0] = 30;
    table[0][1] = 20;
    layout_copy(&own, &packed, 2, before);
    cr_assert_arr_eq(table, ((int32_t[]){1, 20, 30, 4}), sizeof table);
    free(before);
}
