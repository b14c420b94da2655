// Fills in the templates of a kernel with levels: one set for each pass, and one for each stage.
#include "templates/sweep_source.h"

#include "embedded.h"
#include "templates/stage_maths.h"
#include "templates/stage_reductions.h"

#include <sys/param.h>

typedef struct {
    template_scope *items;
    size_t count, room;
} list;

typedef struct {
    pass_writer w;
    const kernel_variant *variant;
    sweep_kind kind;
    template_scope kernel; // what every template of the kernel may name
    template_scope *views; // one for each of the writer's vectors
} writing;

// A zeroed item. Without memory it is a spare one, and the module is marked as failed.
static template_scope *add(writing *x, list *l) {
    static _Thread_local template_scope spare;
    if (l->count == l->room) {
        template_scope *larger = arena_alloc(&x->w.m->memory, (2 * l->room + 1) * sizeof *larger);
        x->w.m->kernels.failed |= !larger;
        if (!larger)
            return spare = (template_scope){0}, &spare;
        for (size_t i = 0; i < l->count; i++)
            larger[i] = l->items[i];
        *l = (list){larger, l->count, 2 * l->room + 1};
    }
    return &l->items[l->count++];
}

static void bind_list(template_scope *scope, const char *name, list l) {
    template_bind_list(scope, name, l.items, l.count);
}

static void bind_number(writing *x, template_scope *scope, const char *name, size_t value) {
    template_bind(scope, name, module_format(x->w.m, "%zu", value));
}

static void describe_reduction(writing *x, const node *n, template_scope *scope) {
    const pass_writer *w = &x->w;
    size_t at = position_of(&x->w, n);
    unsigned bits = level_group_bits(n->level), width = w->k->width;
    const char *extents =
        bits ? module_format(w->m, "[%u]", stage_length(w, node_domain(n).level))
        : n->level == LEVEL_COLUMN
            ? module_format(w->m, "[%u][%u]", x->variant->geometry.lane_vectors, width)
            : "";
    *scope = (template_scope){{
        {"name", module_format(w->m, "r%zu", at)},
        {"kind", stage_kind(w->m, n)},
        {"type", source_type(n->args[0]->type)},
        {"extents", extents},
        {"isGathered", template_flag(!level_has_columns(n->level))},
        {"isOfRow", template_flag(n->level == LEVEL_ROW)},
        {"isScaledSum", template_flag(n->op == OP_SCALED_SUM)},
    }};
    if (n->op == OP_SCALED_SUM) {
        template_bind(scope, "maxKind", stage_kind(w->m, &(node){{n->args[0]}, .op = OP_TOP}));
        template_bind(scope, "sumKind", stage_kind(w->m, &(node){{n->args[1]}, .op = OP_SUM}));
    }
    bind_number(x, scope, "offset", bits ? 0 : staged_bytes(w->k, w->pass, n->level, at));
    bind_number(x, scope, "spread", w->is_serial ? stage_length(w, node_domain(n).level) : 1);
    bind_number(x, scope, "groupLanes", (1U << bits) / width);
    bind_number(x, scope, "alignment", MIN(width * reduction_size(n), 16));
}

// The pass's reductions that pass the test, which is given the stage.
static list reductions_where(writing *x, bool (*test)(const writing *, const node *, unsigned),
                             unsigned stage) {
    const node_order *order = &x->w.k->l.order;
    list found = {0};
    for (size_t i = 0; i < order->count; i++)
        if (node_reduces(order->nodes[i]) && test(x, order->nodes[i], stage))
            describe_reduction(x, order->nodes[i], add(x, &found));
    return found;
}

static bool is_of_pass(const writing *x, const node *n, unsigned unused) {
    (void)unused;
    const staging *s = &x->w.k->s;
    return node_reduces_across(n) ? pass_computes(s, x->w.pass, n)
                                  : s->passes[x->w.pass].needed[position_of(&x->w, n)] != 0;
}

static bool is_at_level(const writing *x, const node *n, unsigned of) {
    return n->level == of && is_of_pass(x, n, 0);
}

static bool is_of_row_in(const writing *x, const node *n, unsigned stage) {
    return n->level == LEVEL_ROW && stage_computes(&x->w, stage, n);
}

static bool is_gathered_in(const writing *x, const node *n, unsigned stage) {
    return !level_has_columns(n->level) && stage_computes(&x->w, stage, n);
}

// Whether each of the view's vectors is one aligned access.
static bool is_plain(const writing *x, const staged_vector *v) {
    return x->w.is_whole || node_reduces(v->n) || v->length == 1;
}

// What a later stage reads again should stay in the cache, and so should a line that is taken an
// element at a time.
static bool can_stream(const writing *x, const staged_vector *v) {
    bool is_own = v->n->op == OP_STORE ? level_has_rows(v->n->level) : vector_streams(v);
    return x->w.m->target->family->tuning->streams_past && is_own && v->length > 1 &&
           (x->kind.is_held || !vector_is_stashed(v));
}

static void describe_vector(writing *x, const staged_vector *v, unsigned stash_offset,
                            template_scope *scope) {
    const pass_writer *w = &x->w;
    module_writer *m = w->m;
    const program *p = w->k->program;
    bool is_result = node_reduces(v->n), is_input = v->view.operand < p->input_count;
    const char *start =
        is_result
            ? module_format(m, "args->shape.results + %d + %u * %s_padded(args->shape.columns)",
                            TENSOR_RESULTS_SIZE,
                            staged_result_offset(w->k, LEVEL_COLUMN, position_of(&x->w, v->n)),
                            w->kernel_name)
        : v->address ? module_format(m, "GLOBAL_ADDRESS(s->t%u)", position_of(&x->w, v->address))
                     : module_format(m, "s->at.%c%zu", is_input ? 'x' : 'y',
                                     is_input ? v->view.operand : v->view.operand - p->input_count);
    *scope = (template_scope){{
        {"name", module_format(m, "v%u", position_of(&x->w, v->n))},
        {"type", source_type(v->n->type)},
        {"vector", module_vector(m, v->n->type, v->length,
                                 is_plain(x, v) && !w->is_serial ? NULL : embedded_any_vector)},
        {"start", start},
        {"isThere", v->address ? module_format(m, "s->t%u", position_of(&x->w, v->address)) : "1"},
        {"isInput", template_flag(v->n->op != OP_STORE)},
        {"isPlain", template_flag(is_plain(x, v))},
        {"isPacked", template_flag(is_result || (x->kind.rows <= ROWS_SKEWED && v->length > 1))},
        {"isSkewed",
         template_flag(x->kind.rows == ROWS_SKEWED && (v->n->op == OP_STORE || v->bytes >= 4))},
        {"isShared", template_flag(!level_has_rows(v->n->level))},
        {"isStashed", template_flag(!x->kind.is_held && vector_is_stashed(v))},
        {"isOfTable", template_flag(v->address)},
        {"canStream", template_flag(can_stream(x, v))},
        {"isSecondHalf", template_flag(v->view.is_second_half)},
    }};
    bind_number(x, scope, "index", v->view.operand);
    bind_number(x, scope, "length", v->length);
    bind_number(x, scope, "upBits", v->view.up_bits);
    bind_number(x, scope, "downBits", v->view.down_bits);
    bind_number(x, scope, "stashOffset", stash_offset);
}

// A table's row that follows a reduction is likely to be in the cache, as RoPE's is. Loaded a
// vector at a time, it leaves registers for more rows.
static bool is_late(const writing *x, const staged_vector *v, unsigned stage) {
    return x->kind.is_held && x->w.is_whole && x->variant->geometry.lane_vectors > 1 && stage &&
           v->address && v->n->op != OP_STORE;
}

// Held vectors are all asked for at the start. Others are loaded by each stage that uses them.
static list loads_of(writing *x, unsigned stage) {
    list loads = {0};
    for (size_t i = 0; i < x->w.vector_count; i++) {
        const staged_vector *v = &x->w.vectors[i];
        bool is_early = x->kind.is_held && !v->address &&
                        (vector_streams(v) || x->variant->geometry.holds_columns);
        if (v->n->op == OP_STORE || is_late(x, v, stage) ||
            !((is_early ? 1 : v->stages) >> stage & 1))
            continue;
        bool is_stashed = !x->kind.is_held && vector_is_stashed(v),
             is_first = (unsigned)__builtin_ctzll(v->stages) == stage;
        template_scope *load = add(x, &loads);
        *load = x->views[i];
        template_bind(load, "fillsStash", template_flag(is_stashed && is_first));
        template_bind(load, "readsStash", template_flag(is_stashed && !is_first));
    }
    return loads;
}

// A team stores plain vectors one by one, and the others when a chunk is done.
enum { PLAIN = 1, LATE = 2 };

static list stores_of(writing *x, unsigned stage, unsigned kinds) {
    list stores = {0};
    for (size_t i = 0; i < x->w.vector_count; i++) {
        const staged_vector *v = &x->w.vectors[i];
        if (v->n->op == OP_STORE && v->stages >> stage & 1 &&
            (is_plain(x, v) ? PLAIN : LATE) & kinds)
            *add(x, &stores) = x->views[i];
    }
    return stores;
}

// Gives whether any lanes exchange values after it.
static bool describe_step(writing *x, unsigned stage, unsigned step, bool is_last,
                          template_scope *scope) {
    pass_writer *w = &x->w;
    list functions = {0}, exchanges = {0};
    const char *names[MAX_GROUP_BITS + 1];
    unsigned width_bits = (unsigned)__builtin_ctz(w->k->width);
    for (unsigned bits = 0; bits <= width_bits; bits++)
        names[bits] = stage_maths_of_vector(w, stage, step, bits);
    for (unsigned bits = width_bits + 1; bits-- > 0;)
        if (*names[bits])
            template_bind(add(x, &functions), "function", names[bits]);
    for (size_t i = 0; i < w->k->l.order.count; i++) {
        const node *n = w->k->l.order.nodes[i];
        if (node_reduces(n) && level_group_bits(n->level) > width_bits &&
            stage_computes(w, stage, n) && w->step[i] == step)
            describe_reduction(x, n, add(x, &exchanges));
    }
    list late = {0};
    for (size_t i = 0; !step && i < w->vector_count; i++)
        if (is_late(x, &w->vectors[i], stage) && w->vectors[i].stages >> stage & 1)
            *add(x, &late) = x->views[i];
    bind_list(scope, "lateLoads", late);
    bind_list(scope, "functions", functions);
    bind_list(scope, "exchanges", exchanges);
    bind_list(scope, "stores", is_last ? stores_of(x, stage, PLAIN) : (list){0});
    return exchanges.count != 0;
}

static void describe_stage(writing *x, unsigned stage, template_scope *scope) {
    pass_writer *w = &x->w;
    unsigned step_count = stage_maths_find_steps(w, stage);
    list steps = {0};
    bool exchanges = false;
    for (unsigned i = 0; i < step_count; i++)
        add(x, &steps);
    for (size_t i = steps.count; i-- > 0;)
        exchanges |= describe_step(x, stage, (unsigned)i, i + 1 == step_count, &steps.items[i]);
    *scope = (template_scope){{
        {"s", module_format(w->m, "%s_stage_%u", w->name, stage)},
        {"sweeps", template_flag(step_count)},
        {"hasExchanges", template_flag(exchanges)},
        {"isLast", template_flag(stage + 1 == w->k->s.passes[w->pass].stage_count)},
        {"placesChunks", template_flag(!x->kind.is_held || stage == 0)},
        {"rowFunction", stage_maths_of_row(w, stage)},
    }};
    bind_number(x, scope, "number", stage);
    bind_list(scope, "steps", steps);
    bind_list(scope, "loads", loads_of(x, stage));
    bind_list(scope, "lateStores", stores_of(x, stage, LATE));
    bind_list(scope, "allStores", stores_of(x, stage, PLAIN | LATE));
    bind_list(scope, "reductions", reductions_where(x, is_of_row_in, stage));
    bind_list(scope, "gathered", reductions_where(x, is_gathered_in, stage));
}

static list kept_values(writing *x) {
    const pass_writer *w = &x->w;
    list values = {0};
    for (size_t i = 0; i < w->k->l.order.count; i++) {
        const node *n = w->k->l.order.nodes[i];
        if (!w->is_kept[i])
            continue;
        unsigned length = stage_length(w, n->level);
        const char *extents =
            !level_has_columns(n->level) ? ""
            : w->k->s.passes[w->pass].is_carried[i]
                ? module_format(w->m, "[%u][%u]", x->variant->geometry.lane_vectors, length)
                : module_format(w->m, "[%u]", length);
        *add(x, &values) =
            (template_scope){{{"name", module_format(w->m, "t%zu", i)},
                              {"type", source_type(n->type)},
                              {"extents", extents},
                              {"mayChoose", template_flag(n->type == JIT_I32 && !*extents)}}};
    }
    return values;
}

static void write_functions(writing *x) {
    text_append(&x->w.m->kernels, x->w.functions.data, x->w.functions.size);
    x->w.m->kernels.failed |= x->w.functions.failed;
    text_free(&x->w.functions);
}

static const char *function_name(writing *x, unsigned number) {
    entry_name entry = variant_entry(x->variant->program, x->variant->source);
    return module_format(x->w.m, "%s", variant_function(entry, number).name);
}

static void write_sweep(writing *x, template_scope *pass, bool sums_across) {
    pass_writer *w = &x->w;
    unsigned stage_count = w->k->s.passes[w->pass].stage_count, stash_bytes = 0, bytes = 0;
    list views = {0}, stages = {0};
    for (size_t i = 0; i < w->vector_count; i++) {
        describe_vector(x, &w->vectors[i], stash_bytes, add(x, &views));
        stash_bytes += vector_is_stashed(&w->vectors[i]) ? w->vectors[i].bytes : 0;
        bytes += level_has_rows(w->vectors[i].n->level) ? w->vectors[i].bytes : 0;
    }
    for (unsigned i = 0; i < stage_count; i++)
        add(x, &stages);
    if (w->m->kernels.failed)
        return;
    x->views = views.items;
    template_bind(pass, "endFunction", stage_maths_of_row(w, stage_count));
    for (unsigned i = stage_count; i-- > 0;)
        describe_stage(x, i, &stages.items[i]);
    template_bind(pass, "function", function_name(x, 2 * w->pass));
    bool holds_rows = x->kind.is_held && stage_count > 1;
    template_bind(pass, "holdsRows", template_flag(holds_rows));
    template_bind(pass, "count", holds_rows ? "i32" : "i64");
    template_bind(pass, "acrossRows", template_flag(sums_across));
    template_bind(pass, "hasRounds",
                  template_flag(sums_across || sweep_has_rounds(x->kind, w->m->target->backend)));
    bind_number(x, pass, "recordBytes",
                staged_bytes(w->k, w->pass, LEVEL_ROW, w->k->l.order.count));
    bind_number(x, pass, "vectorBytes", bytes);
    bind_number(x, pass, "stashBytes", stash_bytes);
    bind_number(x, pass, "lastStage", stage_count - 1);
    bind_list(pass, "views", views);
    bind_list(pass, "stages", stages);
    bind_list(pass, "values", kept_values(x));
    bind_list(pass, "reductions", reductions_where(x, is_of_pass, 0));
    module_write(w->m, embedded_sweep_state, pass);
    write_functions(x);
    if (x->kind.rows == ROWS_CROSSED) {
        module_write(w->m, embedded_crossed, pass);
        return;
    }
    module_write(w->m, w->is_serial ? embedded_serial_access : embedded_chunk_access, pass);
    for (unsigned i = 0; i < stage_count; i++) {
        stages.items[i].outer = pass;
        module_write(w->m, w->is_serial ? embedded_serial_chunk : embedded_chunk, &stages.items[i]);
        module_write(w->m, embedded_sweep_stage, &stages.items[i]);
    }
    if (sums_across)
        module_write(w->m, embedded_partials, pass);
    module_write(w->m, embedded_sweep, pass);
}

static void write_finish(writing *x, template_scope *pass) {
    pass_writer *w = &x->w;
    list kinds = {0};
    for (level of = LEVEL_TENSOR; of <= (level)LEVEL_COLUMN; of++) {
        bool finishes = staged_finishes(w->k, w->pass, of);
        template_bind(pass, of == LEVEL_TENSOR ? "hasTensor" : "hasColumns",
                      template_flag(finishes));
        if (finishes)
            stage_maths_of_finish(w, of);
        list members = reductions_where(x, is_at_level, of);
        template_scope *kind = add(x, &kinds);
        template_bind(kind, "level", of == LEVEL_TENSOR ? "tensor" : "column");
        bind_list(kind, "members", members);
    }
    bind_list(pass, "kinds", kinds);
    bind_number(x, pass, "tensorBytes",
                staged_bytes(w->k, w->pass, LEVEL_TENSOR, w->k->l.order.count));
    template_bind(pass, "function", function_name(x, 2 * w->pass + 1));
    write_functions(x);
    module_write(w->m, embedded_across, pass);
}

static jit_status write_pass(writing *x, unsigned number) {
    module_writer *m = x->w.m;
    const staged_kernel *k = x->w.k;
    staged_vector vectors[MAX_STAGED_VECTORS];
    x->w = (pass_writer){
        m,
        k,
        number,
        x->w.kernel_name,
        module_format(m, "%s_%s_%u", x->w.kernel_name, x->variant->source->name, number),
        x->w.is_whole,
        x->w.is_serial,
        vectors,
        staged_vectors(k, number, vectors)};
    if (!stage_maths_start(&x->w))
        return fail_memory();
    list columns = reductions_where(x, is_at_level, LEVEL_COLUMN);
    list tensors = reductions_where(x, is_at_level, LEVEL_TENSOR);
    template_scope pass = {{{"p", x->w.name}}, &x->kernel};
    bind_list(&pass, "columnSums", columns);
    bind_list(&pass, "tensorSums", tensors);
    if (k->s.passes[number].stage_count)
        write_sweep(x, &pass, columns.count + tensors.count);
    if (staged_finishes(k, number, LEVEL_TENSOR) || staged_finishes(k, number, LEVEL_COLUMN))
        write_finish(x, &pass);
    return JIT_OK;
}

static void describe_kernel(writing *x) {
    module_writer *m = x->w.m;
    const program *p = x->variant->program;
    const target_family *family = m->target->family;
    list operands = {0};
    for (size_t i = 0; i < p->input_count + p->output_count; i++) {
        template_scope *operand = add(x, &operands);
        module_bind_operand(m, p, i, operand);
        template_bind(operand, "followsRows",
                      template_flag(level_has_rows(p->forms[i].level) && !p->forms[i].is_table));
    }
    module_bind_kernel(m, x->variant, &x->kernel);
    bind_list(&x->kernel, "operands", operands);
    template_bind(&x->kernel, "isHeld", template_flag(x->kind.is_held));
    template_bind(&x->kernel, "isSerial", template_flag(x->w.is_serial));
    template_bind(&x->kernel, "isWhole", template_flag(x->w.is_whole));
    bind_number(x, &x->kernel, "waveBits", (size_t)__builtin_ctz(family->wave));
    if (x->kind.rows == ROWS_SKEWED && module_lacks(m, "", embedded_skewed))
        module_write(m, embedded_skewed, &x->kernel);
    if (module_lacks(m, x->w.kernel_name, embedded_leading))
        module_write(m, embedded_leading, &x->kernel);
}

jit_status sweep_write(module_writer *m, const kernel_variant *variant, sweep_kind kind) {
    const program *p = variant->program;
    bool is_held = kind.is_held, is_whole = kind.rows == ROWS_WHOLE;
    if (!module_lacks(m, variant_entry(p, variant->source).name, embedded_sweep))
        return JIT_OK;
    staged_kernel k;
    jit_status status = staged_prepare(p, m->target, variant->geometry.width, is_held, &k);
    writing x = {.w = {.m = m,
                       .k = &k,
                       .kernel_name = module_format(m, "%s", kernel_prefix(p).name),
                       .is_whole = is_whole,
                       .is_serial = m->target->family->tuning->sweep.widest_team == 1 &&
                                    kind.rows != ROWS_CROSSED},
                 .variant = variant,
                 .kind = kind};
    if (status == JIT_OK) {
        module_note_needs(m, p, &k.l);
        describe_kernel(&x);
    }
    for (unsigned number = 0; status == JIT_OK && number < k.s.count; number++)
        status = write_pass(&x, number);
    staged_free(&k);
    return status;
}
