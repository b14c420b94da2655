#include "rows/random_kernels.h"

#include "base/text.h"

// clang-format off
enum { INPUT, ADD, SUB, MUL, LARGER, TANH, PLACE, SUM, MEAN, TOP, BOTTOM, LOGSUMEXP, VAR, SOFTMAX,
       FIRST_PART, SECOND_PART, JOIN, OPS };
static const char *const names[OPS] = {
    [ADD] = "+", [SUB] = "-", [MUL] = "*", [TANH] = "tanh", [SUM] = "sum", [MEAN] = "mean",
    [TOP] = "max", [BOTTOM] = "min", [LOGSUMEXP] = "logsumexp", [VAR] = "var", [SOFTMAX] = "softmax"};
// clang-format on

static bool reduces(int op) {
    return op >= SUM && op <= VAR;
}

static spread joined(spread a, spread b) {
    int group = !a.columns ? b.group : !b.columns ? a.group : MIN(a.group, b.group);
    return (spread){a.rows || b.rows, a.columns || b.columns, a.is_short || b.is_short, group};
}

static spread any_level(uint64_t *seed) {
    const spread levels[] = {{true, false, false, 1},
                             {true, false, false, 1},
                             {false, true, false, 1},
                             {false, false, false, 1},
                             {true, true, false, 1 << random_between(seed, 1, 10)}};
    return levels[random_next(seed) % COUNT_OF(levels)];
}

static const char *level_text(spread s) {
    if (s.group > 1)
        return formatted("per %d", s.group);
    return s.rows ? (s.columns ? "" : "per row") : s.columns ? "per column" : "per tensor";
}

// Gives the step its spread, or returns false if the language would refuse it.
static bool settle(const random_kernel *k, step *s, bool of_pairs, uint64_t *seed) {
    spread a = k->steps[s->a].spread, b = k->steps[s->b].spread, *own = &s->spread;
    *own = a;
    if (s->op <= LARGER || s->op == JOIN)
        *own = joined(a, b);
    if (s->op <= LARGER)
        return s->a != s->b && (!a.columns || !b.columns || a.is_short == b.is_short);
    if (reduces(s->op)) {
        *own = any_level(seed);
        own->is_short = a.is_short && own->columns;
        return a.columns ? !own->columns || own->group > a.group || (a.rows && !own->rows)
                         : a.rows && !own->rows && !own->columns;
    }
    if (s->op == PLACE || (s->op >= FIRST_PART && of_pairs))
        own->group = 1;
    if (s->op == SOFTMAX)
        own->rows = true;
    if (s->op >= FIRST_PART)
        own->is_short = s->op != JOIN;
    if (s->op == JOIN)
        return a.is_short && (b.is_short || !b.columns);
    return s->op == TANH || (a.columns && (s->op < FIRST_PART || !a.is_short));
}

static const char *statement(const step *s, int at, bool of_pairs) {
    const char *cut = of_pairs ? "pairs" : "halves";
    if (s->op <= MUL)
        return formatted("v%d = v%d %s v%d", at, s->a, names[s->op], s->b);
    if (s->op == LARGER || s->op == JOIN)
        return formatted("v%d = %s(v%d, v%d)", at,
                         s->op == LARGER ? "max"
                         : of_pairs      ? "interleave"
                                         : "concat",
                         s->a, s->b);
    if (s->op == PLACE)
        return formatted("v%d = v%d*(column() %% 5 + 1)/4", at, s->a);
    if (reduces(s->op))
        return formatted("v%d = %s(v%d, %s)", at, names[s->op], s->a, level_text(s->spread));
    if (s->op >= FIRST_PART)
        return formatted(s->op == FIRST_PART ? "v%d, _ = %s(v%d)" : "_, v%d = %s(v%d)", at, cut,
                         s->a);
    return formatted("v%d = %s(v%d)", at, names[s->op], s->a);
}

static int recent(const random_kernel *k, uint64_t *seed) {
    return k->count - 1 - (int)random_between(seed, 0, random_next(seed) % 3 ? 2 : k->count - 1);
}

random_kernel random_kernel_of(jit_dtype dtype, uint64_t *seed) {
    static const jit_dtype others[] = {F16, F32, F8E4M3};
    random_kernel k = {.column_multiple = 1, .text = "f("};
    int cuts = (int)random_between(seed, 0, 3), total = (int)random_between(seed, 11, 16);
    bool of_pairs = k.of_pairs = cuts == 3;
    for (; k.count < KERNEL_INPUTS; k.count++) {
        spread s = k.count % 5 ? any_level(seed) : (spread){true, true, false, 1};
        k.steps[k.count].spread = s;
        k.dtypes[k.count] =
            k.count && dtype != F64 ? others[random_next(seed) % COUNT_OF(others)] : dtype;
        k.text = formatted("%s%sv%d %s", k.text, k.count ? ", " : "", k.count, level_text(s));
    }
    k.text = formatted("%s) { ", k.text);
    int widest = 1;
    while (k.count < total) {
        step s = {(int)random_between(seed, ADD, cuts >= 2 ? JOIN : SOFTMAX), recent(&k, seed),
                  (int)random_between(seed, 0, k.count - 1)};
        s.op = random_next(seed) % 4 ? s.op : cuts >= 2 && s.op % 2 ? JOIN : MUL;
        if (!settle(&k, &s, of_pairs, seed))
            continue;
        k.text = formatted("%s%s; ", k.text, statement(&s, k.count, of_pairs));
        k.steps[k.count++] = s;
    }
    for (int i = 0; i < total; i++)
        widest = MAX(widest, k.steps[i].spread.group);
    k.column_multiple = cuts < 2 ? 1 : of_pairs ? 2 : 2 * widest;
    k.text = formatted("%sv%d, v%d, v%d }", k.text, total - 3, total - 2, total - 1);
    return k;
}

static int64_t width_of(spread s, int64_t columns) {
    return s.columns ? howmany(columns >> s.is_short, s.group) : 1;
}

shape shape_of(spread s, shape job) {
    shape own = s.rows ? job : SHAPE(0);
    own.extents[own.rank - 1] = width_of(s, job.extents[job.rank - 1]);
    own.rank -= !s.columns;
    return own;
}

void random_inputs(const random_kernel *k, shape job, uint64_t *seed, array *inputs) {
    for (int i = 0; i < KERNEL_INPUTS; i++) {
        spread own = k->steps[i].spread;
        shape s = shape_of(own, job);
        for (int axis = 0; i && own.rows && axis < job.rank - 1; axis++)
            s.extents[axis] = random_next(seed) % 4 ? s.extents[axis] : 1;
        s.rank += !own.columns && random_next(seed) % 2; // a last axis of 1
        inputs[i] = array_random(k->dtypes[i], s, seed);
    }
}

typedef struct {
    const random_kernel *k;
    shape job;
    int64_t rows, columns;
    evaluated steps[MOST_STEPS];
} evaluation;

typedef struct {
    long double value, doubt;
} number;

static number read_step(const evaluation *e, int at, int64_t row, int64_t column) {
    spread s = e->k->steps[at].spread;
    int64_t i = (s.rows ? row * width_of(s, e->columns) : 0) + (s.columns ? column / s.group : 0);
    return (number){e->steps[at].value.at[i], e->steps[at].doubt.at[i]};
}

static number read_input(const evaluation *e, array input, spread s, int64_t row, int64_t column) {
    int64_t offset = s.columns ? column / s.group : 0, stride = width_of(s, e->columns);
    for (int axis = e->job.rank - 2; s.rows && axis >= 0; axis--) {
        offset += row % e->job.extents[axis] % input.shape.extents[axis] * stride;
        stride *= input.shape.extents[axis];
        row /= e->job.extents[axis];
    }
    return (number){input.at[offset], 0};
}

typedef struct {
    long double count, sum, squares, top, bottom, exponentials, doubts, most_doubt;
} tally;

// Over the operand's values that the result at this place takes in. They are squared, and raised,
// after `centre` is taken off.
static tally tally_of(const evaluation *e, int at, spread to, int64_t row, int64_t column,
                      long double centre) {
    spread from = e->k->steps[at].spread;
    int64_t length = from.columns ? e->columns >> from.is_short : 1;
    int64_t first = to.columns ? column : 0, end = to.columns ? column + to.group : length;
    tally t = {.top = -INFINITY, .bottom = INFINITY};
    for (int64_t r = to.rows ? row : 0; r < (to.rows ? row + 1 : from.rows ? e->rows : 1); r++)
        for (int64_t c = first; c < MIN(end, length); c += from.group) {
            number n = read_step(e, at, r, c);
            long double doubt = n.doubt + fabsl(n.value), distance = n.value - centre;
            t = (tally){t.count + 1,
                        t.sum + n.value,
                        t.squares + distance * distance,
                        MAX(t.top, n.value),
                        MIN(t.bottom, n.value),
                        t.exponentials + exp((double)MIN(distance, 0)),
                        t.doubts + doubt,
                        MAX(t.most_doubt, doubt)};
        }
    return t;
}

static number reduce(const evaluation *e, int op, int at, spread to, int64_t row, int64_t column) {
    tally t = tally_of(e, at, to, row, column, 0);
    if (op == SUM || op == MEAN)
        return (number){t.sum / (op == SUM ? 1 : t.count), t.doubts / (op == SUM ? 1 : t.count)};
    if (op == TOP || op == BOTTOM)
        return (number){op == TOP ? t.top : t.bottom, t.most_doubt};
    tally again = tally_of(e, at, to, row, column, op == VAR ? t.sum / t.count : t.top);
    if (op == LOGSUMEXP)
        return (number){t.top + logl(again.exponentials), t.most_doubt + 1};
    return (number){again.squares / t.count,
                    (2 * (t.top - t.bottom) + 1e-5L * t.most_doubt) * t.most_doubt};
}

static number compute(const evaluation *e, const step *s, int64_t row, int64_t column) {
    int64_t half = e->columns / 2;
    bool of_pairs = e->k->of_pairs, second = s->op == SECOND_PART;
    if (reduces(s->op))
        return reduce(e, s->op, s->a, s->spread, row, column);
    if (s->op == JOIN)
        return read_step(e, (of_pairs ? column % 2 : column / half) ? s->b : s->a, row,
                         of_pairs ? column / 2 : column % half);
    if (s->op >= FIRST_PART)
        return read_step(e, s->a, row, of_pairs ? 2 * column + second : column + second * half);
    number a = read_step(e, s->a, row, column);
    number b = s->op <= LARGER ? read_step(e, s->b, row, column)
                               : (number){(long double)(column % 5 + 1) / 4, 1};
    if (s->op == MUL || s->op == PLACE)
        return (number){a.value * b.value,
                        a.doubt * (fabsl(b.value) + 1e-5L * b.doubt) + b.doubt * fabsl(a.value)};
    if (s->op == TANH)
        return (number){tanh((double)a.value), a.doubt};
    return (number){s->op == ADD   ? a.value + b.value
                    : s->op == SUB ? a.value - b.value
                                   : MAX(a.value, b.value),
                    a.doubt + b.doubt};
}

static void evaluate_step(evaluation *e, int at, const array *inputs) {
    const step *s = &e->k->steps[at];
    int64_t width = width_of(s->spread, e->columns), rows = s->spread.rows ? e->rows : 1;
    evaluated *own = &e->steps[at];
    *own = (evaluated){array_filled(F64, SHAPE(rows, width), 0),
                       array_filled(F64, SHAPE(rows, width), 0)};
    number total = {0};
    for (int64_t i = 0; i < rows * width; i++) {
        int64_t row = i / width, column = i % width * s->spread.group;
        number n;
        if (s->op == SOFTMAX) {
            total = column ? total : reduce(e, LOGSUMEXP, s->a, (spread){true}, row, 0);
            n.value = exp((double)(read_step(e, s->a, row, column).value - total.value));
            n.doubt = (n.value + 1e-5L * total.doubt) * 2 * total.doubt;
        } else {
            n = s->op == INPUT ? read_input(e, inputs[at], s->spread, row, column)
                               : compute(e, s, row, column);
        }
        own->value.at[i] = n.value;
        own->doubt.at[i] = n.doubt + fabsl(n.value);
    }
}

void random_kernel_evaluate(const random_kernel *k, const array *inputs, evaluated *outputs) {
    shape job = inputs[0].shape;
    evaluation e = {k, job, inputs[0].count / job.extents[job.rank - 1], job.extents[job.rank - 1]};
    for (int at = 0; at < k->count; at++)
        evaluate_step(&e, at, inputs);
    for (int i = 0; i < KERNEL_OUTPUTS; i++)
        outputs[i] = e.steps[k->count - KERNEL_OUTPUTS + i];
}
