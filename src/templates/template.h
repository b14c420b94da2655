// The template language. `$name` is a variable; a name is letters and digits. Lines of their own:
//   // @each LIST ... // @end              once for each item, with the item's variables
//   // @if NAME ... // @else ... // @end   the first part if the variable is not "0" or empty,
//                                          or the list has items
//   // @insert NAME                        the variable's text
// Blocks nest, and a name is looked up from the innermost item outward.
#pragma once

#include "base/text.h"

typedef struct template_scope template_scope;

// A variable, or a list if it has `items`.
typedef struct {
    const char *name, *value;
    const template_scope *items;
    size_t count;
} template_binding;

enum { MAX_BINDINGS = 32 };

struct template_scope {
    template_binding bindings[MAX_BINDINGS]; // up to the first without a name
    const template_scope *outer;             // for the names that it lacks; may be NULL
};

static inline const char *template_flag(bool holds) {
    return holds ? "1" : "0";
}

// Adds a binding to the scope, or replaces the one of that name.
void template_bind(template_scope *scope, const char *name, const char *value);
void template_bind_list(template_scope *scope, const char *name, const template_scope *items,
                        size_t count);

// A name that nothing binds is left as it is, for the compiler to report.
void template_expand(text *out, const char *source, const template_scope *scope);

// Appends the source without the DEVICE functions that nothing calls. A function goes with its
// paragraph, which ends at a blank line before an unindented one. A call of a macro there keeps it
// too.
jit_status template_prune(text *out, slice source);
