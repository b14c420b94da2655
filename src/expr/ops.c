#include "expr/ops.h"

#include "base/hash.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

#define DEFINE(text)                                                                               \
    { FORM_DEFINITION, text, 0 }
#define CODE(text, cost)                                                                           \
    { FORM_CODE, text, cost }
#define VENDOR(name, cost)                                                                         \
    { FORM_VENDOR, name, cost }

const op_info ops[OP_COUNT] = {
#define OP(id, op_names, op_parameters, op_help, ...)                                              \
    [OP_##id] = {.names = op_names, .parameters = op_parameters, .help = op_help, __VA_ARGS__},
#include "expr/catalogue/all.def"
#undef OP
};

const op_family op_families[] = {
#define OP(...)
#define FAMILY(title, first) {title, OP_##first},
#include "expr/catalogue/all.def"
#undef OP
    {NULL, OP_COUNT},
};

// An open-addressed index of the names: a power of two, and over twice as many as there are.
enum { INDEX_SIZE = 2048 };
_Static_assert(OP_COUNT * 4 <= INDEX_SIZE, "the index of op names needs to grow");

typedef struct {
    slice name;
    op_id op;
} index_entry;

static index_entry name_index[INDEX_SIZE];
static op_signature signatures[OP_COUNT];

static index_entry *index_slot(slice name) {
    for (uint64_t i = hash_bytes(name, 0);; i++) {
        index_entry *entry = &name_index[i % INDEX_SIZE];
        if (!entry->name.size || slices_equal(entry->name, name))
            return entry;
    }
}

// parameter = name (":" ("int" | "truth"))? ("=" default)?
static op_parameter read_parameter(slice text) {
    op_parameter parameter = {0};
    slice head = {0};
    slice_next(&text, '=', &head);
    slice_next(&head, ':', &parameter.name);
    parameter.fallback = text;
    if (head.size)
        parameter.kind = slice_is(head, "int") ? PARAMETER_INT : PARAMETER_TRUTH;
    return parameter;
}

static void build_index(void) {
    for (op_id op = 0; op != OP_COUNT; op++) {
        op_signature *signature = &signatures[op];
        slice piece;
        for (slice rest = slice_of(ops[op].names); slice_next(&rest, ' ', &piece);) {
            if (!index_slot(piece)->name.size) // max(v) is found as max(a, b)
                *index_slot(piece) = (index_entry){piece, op};
            if (!signature->name.size)
                signature->name = piece;
        }
        slice rest = slice_of(ops[op].parameters ? ops[op].parameters : "");
        while (slice_next(&rest, ',', &piece)) {
            op_parameter parameter = read_parameter(piece);
            signature->parameters[signature->arity++] = parameter;
            signature->required += !parameter.fallback.size;
        }
    }
}

static void need_index(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_index);
}

const op_signature *op_signature_of(op_id op) {
    need_index();
    return &signatures[op];
}

bool op_find(slice name, op_id *op) {
    need_index();
    const index_entry *entry = index_slot(name);
    if (!entry->name.size && name.size > 1 && name.data[name.size - 1] == 'f') {
        entry = index_slot((slice){name.data, name.size - 1});
        // A constant takes no suffix: `ef` is not `e`.
        if (!ops[entry->op].parameters)
            return false;
    }
    *op = entry->op;
    return entry->name.size != 0;
}

bool op_is_float_spelling(op_id op, slice name) {
    return ops[op].domain == TAKES_NUMBERS && !ops[op].gives_truth &&
           (name.data[name.size - 1] == 'f' || slice_is(name, "fabs"));
}

bool op_is_listed(op_id op) {
    const char *name = ops[op].names;
    return name[0] && (name[0] != '_' || name[1] == '_');
}

bool op_is_sign(op_id op) {
    return op >= OP_ADD && op <= OP_SHR;
}

bool op_is_comparison(op_id op) {
    return op >= OP_LT && op <= OP_NE;
}
