// The op catalogue. Each op is one OP(...) entry in a file under catalogue/. The parser, the
// differentiator, the emitter and `hipjit ops` all read this table.
#pragma once

#include "base/common.h"
#include "hipjit.h"

enum { MAX_ARITY = 4 };

typedef enum __attribute__((packed)) {
#define OP(id, ...) OP_##id,
#include "expr/catalogue/all.def"
#undef OP
    OP_COUNT
} op_id;

// Which operands an op takes. They are converted to one type first.
typedef enum {
    TAKES_REALS,    // integers become floats
    TAKES_NUMBERS,  // floats or integers
    TAKES_INTEGERS, // a float is an error
} op_domain;

typedef enum {
    ROLE_PLAIN,     // elementwise, and typed by build.h
    ROLE_TYPED,     // elementwise, with the types that it is made with
    ROLE_REDUCTION, // takes a level, as in sum(v, per 128)
    ROLE_ALONG,     // gives a value for each element, from the whole row
    ROLE_POSITION,  // depends on where the element is
    ROLE_CUT,       // gives the two parts of a row
    ROLE_JOIN,      // puts them together
} op_role;

// One way to compute an op.
typedef enum {
    FORM_NONE,
    // Text in the expression language, over the op's parameters. Besides the catalogue it may call
    // _poly(x, c0, c1, ...), which is c0 + c1*x + ... by Horner's rule, with fma.
    FORM_DEFINITION,
    // A C expression. $0 to $3 are the operands, each a name or a literal. Their type is $T, its
    // unsigned twin $U, its width $bits; $signed is 0 or 1, and $f is libm's suffix, "f" or "".
    // $R is the result's type.
    // It may call the functions of the preludes.
    FORM_CODE,
    // The name of a function that the AMD device library, CUDA and libm all have.
    FORM_VENDOR,
} form_kind;

typedef struct {
    form_kind kind;
    const char *text;
    unsigned cost; // rough instruction count in f32, for code and vendor forms
} op_form;

// The forms of an op. The first that is present and applies is used.
typedef enum {
    FOR_INTEGER,
    FOR_NARROW,     // f32 whose error only reaches 8- and 16-bit float outputs: see `tolerant`
    FOR_CPU_SINGLE, // f32 on the CPU
    FOR_SINGLE,     // f32
    FOR_CPU,        // f32 or f64 on the CPU
    FOR_ANY,
    FORM_COUNT
} form_use;

typedef struct {
    // Space-separated, the main one first. A main name with one leading underscore marks a helper
    // of other ops, which only forms may call.
    const char *names;
    // Such as "x, a=1, n:int, c:truth". An `int` is converted to i32 and a `truth` compared with
    // zero; neither takes part in choosing the op's type. NULL for a constant.
    const char *parameters;
    const char *help;
    op_domain domain;
    op_role role;
    jit_dtype result; // where it is not the operands' type
    op_form forms[FORM_COUNT];
    // The slope in each parameter, as a tuple if there are several; `y` is the op's result. Without
    // it, the FOR_ANY definition is differentiated. Without that too, there is no derivative.
    const char *derivative;
    // The slopes of log(y), for an op whose result leaves the range of floats long before they do.
    const char *log_derivative;
    const char *from_output; // the slope in the first parameter, from `y` and the others
    // Replaced by its FOR_ANY definition as it is parsed: other spellings, and ops that give
    // tuples.
    bool macro;
    // A small relative error in an operand stays small, as in a product but not in floor or sin. So
    // where the result may take its narrow form, the operands may too.
    bool tolerant;
    // A slope whose first operand is a plain factor, so that the adjoint can be multiplied in
    // there.
    bool takes_adjoint;
    bool gives_truth;  // its result is 1 for true or 0 for false
    bool needs_values; // a reduction that is an error over none
    double value;      // of a constant
} op_info;

extern const op_info ops[OP_COUNT];

typedef enum { PARAMETER_VALUE, PARAMETER_INT, PARAMETER_TRUTH } parameter_kind;

typedef struct {
    slice name, fallback; // the default's text; empty if the argument is required
    parameter_kind kind;
} op_parameter;

// What `names` and `parameters` say, taken apart.
typedef struct {
    slice name;
    unsigned arity, required;
    op_parameter parameters[MAX_ARITY];
} op_signature;

const op_signature *op_signature_of(op_id op);
// By any of its names, with or without C's `f` suffix.
bool op_find(slice name, op_id *op);
// Whether that name of the op asks for floats, as powf and fabs do, where its others keep integers.
bool op_is_float_spelling(op_id op, slice name);
// Whether users are told of it.
bool op_is_listed(op_id op);
// Whether it is written as an operator, such as + or !.
bool op_is_sign(op_id op);
// Whether it is one of <, <=, >, >=, == and !=.
bool op_is_comparison(op_id op);

typedef struct {
    const char *title;
    op_id first; // a family runs to the first op of the next
} op_family;

// Ends with a NULL title, at OP_COUNT.
extern const op_family op_families[];

static inline bool op_takes_level(op_id op) {
    return ops[op].role == ROLE_REDUCTION && op != OP_CROSS_ENTROPY;
}
