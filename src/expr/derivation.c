#include "expr/derivation.h"

#include "expr/derive.h"
#include "expr/read.h"

#include <stdio.h>
#include <string.h>

// Each backward adds a tensor, so only a kernel that is refused anyway could have more.
enum { MAX_DERIVATIONS = JIT_MAX_TENSORS };

struct derivation {
    slice word;
    token items[JIT_MAX_TENSORS]; // names or positions, if it has brackets
    size_t item_count;
    const derivation *outer;
};

static bool takes_list(slice word) {
    return slice_is(word, BACKWARD) || slice_is(word, VALUE_AND_GRAD) ||
           slice_is(word, BACKWARD_FROM_SAVED);
}

// Such a word may also be a name that is being defined.
static bool starts_derivation(workspace *w, token t) {
    if (t.kind != TOKEN_NAME || !(takes_list(t.text) || slice_is(t.text, VALUE_AND_SAVED) ||
                                  slice_is(t.text, BACKWARD_FROM_OUTPUT)))
        return false;
    token after = lex_after(w, t);
    return !token_is(after, "=") && !token_is(after, ",") &&
           !(token_is(after, "(") && read_is_definition(w, after.text.data));
}

// items = "[" (name | position) ("," (name | position))* "]"
static void parse_items(parser *p, derivation *d) {
    workspace *w = p->g->w;
    w->caret = p->next.text.data;
    if (!parser_accept(p, "["))
        return;
    if (!takes_list(d->word))
        workspace_fail(w, "%.*s gives %s gradient, so it takes no list", SLICE_ARGS(d->word),
                       slice_is(d->word, VALUE_AND_SAVED) ? "no" : "one");
    do {
        if (p->next.kind != TOKEN_NAME && p->next.kind != TOKEN_INTEGER)
            parser_expected(p, "an input's name or position");
        if (d->item_count == JIT_MAX_TENSORS)
            workspace_fail(w, "a kernel may have at most %d tensors", JIT_MAX_TENSORS);
        d->items[d->item_count++] = parser_take(p);
    } while (parser_accept(p, ","));
    parser_expect(p, "]");
}

void derivations_read(draft *k) {
    parser p;
    parser_start(&p, &k->g, k->w.source);
    k->forward = k->w.source;
    for (int i = 0; i < MAX_DERIVATIONS && starts_derivation(&k->w, p.next); i++) {
        derivation *d = workspace_alloc(&k->w, 1, sizeof *d);
        d->word = parser_take(&p).text;
        d->outer = k->derivations;
        parse_items(&p, d);
        k->derivations = d;
        k->forward = p.next.text.data;
    }
}

// The scalars are numbered after the inputs.
static jit_parameter parameter_at(const draft *k, size_t position) {
    return position < k->input_count ? k->inputs[position] : k->scalars[position - k->input_count];
}

static _Noreturn void fail_no_input(draft *k, token item) {
    char names[320] = "";
    for (size_t i = 0, size = 0; i < k->input_count + k->scalar_count && size < sizeof names; i++)
        size += (size_t)snprintf(names + size, sizeof names - size, "%s%.40s", i ? ", " : "",
                                 parameter_at(k, i).name);
    workspace_fail(
        &k->w, "the kernel has no input '%.*s'; its inputs and scalars, from position 0, are: %s",
        (int)MIN(item.text.size, 60), item.text.data, names);
}

static size_t position_of(draft *k, token item) {
    size_t position = 0, matches = 0;
    for (size_t i = 0; i < k->input_count + k->scalar_count; i++)
        if (item.kind == TOKEN_NAME ? slice_is(item.text, parameter_at(k, i).name)
                                    : item.integer == i)
            position = i, matches++;
    if (!matches)
        fail_no_input(k, item);
    // A gradient is named after its value, and that name may be taken.
    if (matches > 1)
        workspace_fail(&k->w, "%zu inputs are named '%.60s'; give a position, from 0", matches,
                       parameter_at(k, position).name);
    return position;
}

static gradient_list named_gradients(draft *k, const derivation *d) {
    gradient_list wanted = {0};
    for (size_t i = 0; i < d->item_count; i++) {
        k->w.caret = d->items[i].text.data;
        size_t position = position_of(k, d->items[i]);
        jit_parameter input = parameter_at(k, position);
        if (position < k->input_count && k->input_forms[position].is_table)
            workspace_fail(&k->w,
                           "'%.60s' is a table that is indexed, and such a table has no gradient",
                           input.name);
        if (!type_is_float(input.dtype))
            workspace_fail(&k->w, "'%.60s' is %s, and only a float input has a gradient",
                           input.name, types[input.dtype].name);
        if (memchr(wanted.positions, (int)position, wanted.count))
            workspace_fail(&k->w, "the gradient of '%.60s' is named twice", input.name);
        wanted.positions[wanted.count++] = (uint8_t)position;
    }
    return wanted;
}

// A list that says what the plain word says is left out, so that both share their compiled code.
static void prefix_canonical(draft *k, slice word, const gradient_list *wanted) {
    gradient_list all = derive_every_gradient(k);
    bool listed =
        wanted->count != all.count || memcmp(wanted->positions, all.positions, all.count) != 0;
    size_t room = word.size + wanted->count * sizeof ", 23" + strlen(k->canonical) + sizeof "] ";
    char *text = workspace_alloc(&k->w, room, 1);
    size_t size = (size_t)snprintf(text, room, "%.*s", SLICE_ARGS(word));
    for (size_t i = 0; listed && i < wanted->count; i++)
        size += (size_t)snprintf(text + size, room - size, "%s%u", i ? ", " : "[",
                                 wanted->positions[i]);
    snprintf(text + size, room - size, "%s %s", listed ? "]" : "", k->canonical);
    k->canonical = text;
}

void derivations_apply(draft *k) {
    const char *source = k->w.source;
    for (const derivation *d = k->derivations; d; d = d->outer) {
        k->w.source = source;
        gradient_list wanted = d->item_count ? named_gradients(k, d) : derive_every_gradient(k);
        k->w.source = NULL; // the errors that follow belong to no one place in the text
        prefix_canonical(k, d->word, &wanted);
        if (slice_is(d->word, BACKWARD_FROM_OUTPUT))
            derive_backward_from_output(k);
        else if (slice_is(d->word, VALUE_AND_SAVED))
            derive_value_and_saved(k);
        else if (slice_is(d->word, BACKWARD_FROM_SAVED))
            derive_backward_from_saved(k, &wanted);
        else
            derive_gradients(k, &wanted, slice_is(d->word, VALUE_AND_GRAD));
    }
}
