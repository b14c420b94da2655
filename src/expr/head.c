#include "expr/head.h"

#include <stdio.h>
#include <string.h>

static const char *expect_name(parser *p, const char *what) {
    if (p->next.kind != TOKEN_NAME)
        parser_expected(p, what);
    p->g->w->caret = p->next.text.data;
    return workspace_copy(p->g->w, parser_take(p).text);
}

static void check_room_for_tensor(draft *k) {
    if (k->input_count + k->output_count == JIT_MAX_TENSORS)
        workspace_fail(&k->w, "a kernel may have at most %d tensors", JIT_MAX_TENSORS);
}

static bool names_any(const jit_parameter *list, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].name, name) == 0)
            return true;
    return false;
}

static jit_dtype settle_open(draft *k) {
    k->open_inputs |= 1U << k->input_count;
    return k->given_types[k->input_count];
}

// A capital letter is the type of the first input that carries it.
static jit_dtype expect_type(parser *p, draft *k, bool of_input) {
    token word = p->next;
    const char *name = expect_name(p, "a type");
    if (name[1] || name[0] < 'A' || name[0] > 'Z') {
        jit_dtype type = JIT_NO_DTYPE;
        if (type_require(name, &type) != JIT_OK)
            workspace_fail(&k->w, "%s", jit_last_error());
        return type;
    }
    jit_dtype *type = &p->letters[name[0] - 'A'];
    if (of_input) {
        jit_dtype given = settle_open(k);
        *type = *type ?: given;
    }
    if (!*type)
        workspace_fail(&k->w, "no input has the type %s, so nothing would settle it", name);
    return parser_type_named(p, word);
}

// input = name (":" type)? ("[" "]")? level?
static void read_input(parser *p, draft *k, const char *name) {
    check_room_for_tensor(k);
    jit_dtype type = JIT_NO_DTYPE;
    if (parser_accept(p, ":"))
        type = expect_type(p, k, true);
    else
        parser_note_type(p, (slice){p->taken_end, 0}, type = settle_open(k));
    operand_form form = {.level = LEVEL_ELEMENT, .is_table = parser_accept(p, "[")};
    if (form.is_table)
        parser_expect(p, "]");
    bool has_level = parser_accept_level(p, &form.level);
    if (form.is_table && has_level && form.level != LEVEL_COLUMN)
        workspace_fail(&k->w, "a table is a list of values, as in 'code: f32[]', or of rows, as in "
                              "'cache: f32[] per column'");
    form.level = form.is_table && !has_level ? LEVEL_TENSOR : form.level;
    if (type_is_paired(type) && form.level != LEVEL_ELEMENT && form.level != LEVEL_COLUMN)
        workspace_fail(&k->w,
                       "%s lies two to a byte along a row, so '%.60s' must be per element or "
                       "per column",
                       types[type].name, name);
    k->input_forms[k->input_count] = form;
    k->inputs[k->input_count++] = (jit_parameter){name, type};
}

// scalar = name (":" type)?
static void read_scalar(parser *p, draft *k, const char *name) {
    if (k->scalar_count == JIT_MAX_SCALARS)
        workspace_fail(&k->w, "a kernel may have at most %d scalars", JIT_MAX_SCALARS);
    jit_dtype type = parser_accept(p, ":") ? expect_type(p, k, false) : JIT_F32;
    if (token_is_word(p->next, "per"))
        parser_expected(p, "',' or ')': a scalar has no level, so put a tensor before the ';'");
    k->scalars[k->scalar_count++] = (jit_parameter){name, type};
}

// parameters = (parameter ","?)*
static void read_parameters(parser *p, draft *k, void (*read)(parser *, draft *, const char *)) {
    while (!token_is(p->next, ";") && !token_is(p->next, ")")) {
        const char *name = expect_name(p, "a parameter, such as 'x: f16'");
        if (names_any(k->inputs, k->input_count, name) ||
            names_any(k->scalars, k->scalar_count, name))
            workspace_fail(&k->w, "there is already a parameter named '%.60s'", name);
        if (p->next.kind == TOKEN_NAME && !token_is_word(p->next, "per"))
            parser_expected(p, "':' and the parameter's type");
        read(p, k, name);
        if (!parser_accept(p, ","))
            break;
    }
}

void head_add_output(draft *k, jit_dtype type, bool several) {
    check_room_for_tensor(k);
    char name[8];
    snprintf(name, sizeof name, several ? "y%u" : "y", (unsigned)k->output_count % 100);
    k->output_forms[k->output_count] = (operand_form){.level = LEVEL_ELEMENT};
    k->outputs[k->output_count++] = (jit_parameter){workspace_copy(&k->w, slice_of(name)), type};
}

// output = type? ("[" name "]" | level?)
static void read_output(parser *p, draft *k, output_head *outputs, bool several) {
    const char *place = p->next.text.data;
    head_add_output(k, token_is_word(p->next, "per") ? JIT_NO_DTYPE : expect_type(p, k, false),
                    several);
    output_head *head = &outputs[k->output_count - 1];
    operand_form *form = &k->output_forms[k->output_count - 1];
    head->place = place;
    if ((form->is_table = parser_accept(p, "["))) {
        head->slot = p->next;
        expect_name(p, "the name of the integer that picks each row");
        parser_expect(p, "]");
    } else {
        head->has_level = parser_accept_level(p, &form->level);
    }
}

// head = name "(" parameters (";" parameters)? ")" ("->" (output | "(" output ("," output)* ")"))?
void head_read(parser *p, draft *k, output_head outputs[JIT_MAX_TENSORS]) {
    k->name = expect_name(p, "the kernel's name");
    parser_expect(p, "(");
    read_parameters(p, k, read_input);
    if (parser_accept(p, ";"))
        read_parameters(p, k, read_scalar);
    parser_expect(p, ")");
    k->written_inputs = k->input_count;
    if (token_is(p->next, "{"))
        return;
    if (!parser_accept(p, "->"))
        parser_expected(p, "'->' or '{'");
    bool tuple = parser_accept(p, "(");
    do
        read_output(p, k, outputs, tuple);
    while (tuple && parser_accept(p, ","));
    if (tuple)
        parser_expect(p, ")");
}
