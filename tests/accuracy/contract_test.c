// The accuracy contract, on whichever device HIPJIT_DEVICE names.
#include "accuracy/sweep.h"
#include "expr/ops.h"
#include "support/sandbox.h"

#include <string.h>

TestSuite(contract, .init = sandbox_enter, .fini = sandbox_leave);

#define REFERENCE(id, ...)                                                                         \
    Test(contract, of_##id) {                                                                      \
        sweep(&references[REFERENCE_##id]);                                                        \
    }
#include "accuracy/references.def"

static bool has_reference(slice name) {
    for (size_t i = 0; i < REFERENCE_COUNT; i++)
        if (slices_equal(name, (slice){references[i].kernel, strcspn(references[i].kernel, "(")}))
            return true;
    return false;
}

// Operators, tuples, integer results and nextafter are checked in tests/semantics, and detach and
// what is not elementwise in tests/rows. The fast ops are outside the contract.
Test(contract, covers_every_float_function) {
    for (const op_family *family = op_families; family->title; family++)
        for (op_id op = family->first; op < family[1].first; op++) {
            bool elsewhere = strstr("Operators, Two results, Fast, by name", family->title) ||
                             ops[op].domain == TAKES_INTEGERS || ops[op].result ||
                             op == OP_NEXTAFTER || ops[op].role != ROLE_PLAIN || op == OP_DETACH;
            slice name = op_signature_of(op)->name;
            if (op_is_listed(op) && ops[op].parameters && !elsewhere)
                cr_expect(has_reference(name), "%.*s has no reference", SLICE_ARGS(name));
        }
}
