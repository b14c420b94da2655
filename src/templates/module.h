// The source of a module while it is written. Running out of memory marks `kernels` as failed.
#pragma once

#include "base/map.h"
#include "base/source_needs.h"
#include "expr/lower.h"
#include "templates/template.h"
#include "templates/variant.h"

typedef struct module_writer {
    const target *target;
    arena memory;
    map written; // the pieces that kernels share, by template and name
    text kernels, declarations;
    source_needs needs;
} module_writer;

// A short string that lasts as long as the writer.
PRINTF_LIKE(2) const char *module_format(module_writer *m, const char *format, ...);
// Whether the template has yet to be written for this name. From now on it counts as written.
bool module_lacks(module_writer *m, const char *name, const char *template);
void module_write(module_writer *m, const char *template, const template_scope *scope);
// Gives the name of a vector type, and defines it and its loads and stores if they are new.
// `more` is a template of further ones, or NULL.
const char *module_vector(module_writer *m, jit_dtype type, unsigned width, const char *more);
// Notes what the compiler must offer to this maths.
void module_note_needs(module_writer *m, const program *p, const lowered *l);

// Adds to a scope the kernel's prefix `k`, its `entry`, the counts of its operands and scalars, and
// its geometry.
void module_bind_kernel(module_writer *m, const kernel_variant *k, template_scope *scope);
// Adds an operand's `name`, `index` and `type`.
void module_bind_operand(module_writer *m, const program *p, size_t index, template_scope *scope);
