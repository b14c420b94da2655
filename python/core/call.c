#include "call.h"

#include "jit/kernel.h"
#include "jit/launch.h"
#include "plan/call_layout.h"
#include "plan/shapes.h"
#include "scalars.h"

#include <string.h>

typedef struct {
    array_view views[JIT_MAX_TENSORS]; // the inputs, then the outputs
    jit_tensor tensors[JIT_MAX_TENSORS];
    size_t count, inputs;
    PyObject *out; // a tuple, with None for an output that is to be made; NULL if all are
    bool lacks_outputs;
    jit_kernel *kernel;
    jit_scalar scalars[JIT_MAX_SCALARS];
} call;

static bool has_room(const call *c) {
    return c->count < JIT_MAX_TENSORS ||
           REFUSE(PyExc_TypeError, "a kernel takes at most %d arrays", JIT_MAX_TENSORS);
}

static bool add_operand(call *c, PyObject *array) {
    if (!has_room(c))
        return false;
    size_t at = c->count++;
    return array_view_open(array, &c->views[at], &c->tensors[at]);
}

static bool add_inputs(call *c, PyObject *args) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(args); i < count; i++)
        if (!add_operand(c, PyTuple_GetItem(args, i)))
            return false;
    c->inputs = c->count;
    return true;
}

// One that is still to be made has a view with no array.
static bool add_missing_output(call *c) {
    if (!has_room(c))
        return false;
    array_view *view = &c->views[c->count++];
    view->array = view->capsule = NULL;
    return c->lacks_outputs = true;
}

static bool add_given_outputs(call *c) {
    for (Py_ssize_t i = 0; c->out && i < PyTuple_Size(c->out); i++) {
        PyObject *array = PyTuple_GetItem(c->out, i);
        if (!(array == Py_None ? add_missing_output(c) : add_operand(c, array)))
            return false;
        if (array != Py_None && c->views[c->count - 1].read_only)
            return REFUSE(PyExc_ValueError, "out is read-only");
    }
    return true;
}

// Like an input where one has the right shape and type: that is quicker, and keeps its layout.
static bool make_output(call *c, size_t at, const jit_tensor *wanted) {
    for (size_t i = 0; i < c->inputs; i++) {
        const jit_tensor *t = &c->tensors[i];
        if (t->dtype == wanted->dtype && t->rank == wanted->rank &&
            c->views[i].kind->given == c->views[0].kind->given &&
            memcmp(t->shape, wanted->shape, (size_t)t->rank * sizeof *t->shape) == 0)
            return array_view_make(&c->views[i], t, true, &c->views[at], &c->tensors[at]);
    }
    return array_view_make(&c->views[0], wanted, false, &c->views[at], &c->tensors[at]);
}

static bool make_outputs(call *c) {
    const program *p = c->kernel->program;
    while (!c->out && c->count < c->inputs + p->output_count)
        (void)add_missing_output(c);
    if (!c->lacks_outputs)
        return true;
    if (c->count != c->inputs + p->output_count)
        return succeeded(fail(JIT_ERROR_ARGUMENT, "out has %zu tensors for %zu outputs",
                              c->count - c->inputs, p->output_count));
    job_shape job;
    tensor_shape shape;
    if (!succeeded(program_has_levels(p)
                       ? shapes_of_job(p, c->tensors, NULL, &job)
                       : layout_broadcast(c->tensors, c->inputs, &shape.rank, shape.extents)))
        return false;
    for (size_t at = c->inputs; at < c->count; at++) {
        const jit_parameter *about = program_operand(p, at);
        if (c->views[at].array)
            continue;
        if (p->forms[at].is_table)
            return succeeded(fail(JIT_ERROR_ARGUMENT,
                                  "'%s' is a table, so it must be given in out=", about->name));
        if (program_has_levels(p))
            shapes_of_operand(p, &job, at, &shape);
        if (!make_output(c, at, &(jit_tensor){NULL, about->dtype, shape.rank, shape.extents}))
            return false;
    }
    return true;
}

static PyObject *arrays_between(const call *c, size_t first, size_t end) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)(end - first));
    for (size_t i = first; tuple && i < end; i++)
        PyTuple_SetItem(tuple, (Py_ssize_t)(i - first), Py_NewRef(c->views[i].array));
    return tuple;
}

static PyObject *results(const call *c) {
    size_t end = c->inputs + c->kernel->program->output_count;
    for (size_t i = c->inputs; c->out && i < end; i++)
        if (!array_view_written(&c->views[i]))
            return NULL;
    return end == c->inputs + 1 ? Py_NewRef(c->views[c->inputs].array)
                                : arrays_between(c, c->inputs, end);
}

static bool find_kernel(call *c, python_kernel *self) {
    if (c->count == 0 || (!c->inputs && c->lacks_outputs))
        return REFUSE(PyExc_TypeError, "the kernel needs its inputs or, if it has none, out=");
    c->kernel = python_kernel_for(self, c->views[0].device, c->tensors, c->inputs);
    return c->kernel != NULL;
}

// Bytes stand for the types that few libraries have.
static jit_dtype type_as_declared(const call *c, size_t operand) {
    jit_dtype given = c->tensors[operand].dtype;
    jit_dtype declared = program_operand(c->kernel->program, operand)->dtype;
    return given == JIT_U8 && (type_is_paired(declared) || declared == JIT_F8E8M0) ? declared
                                                                                   : given;
}

typedef struct {
    scratch_source source;
    const array_view *beside;
    array_view view;
    PyThreadState *thread; // the launch runs without the GIL
} library_scratch;

// The library's allocator knows its streams and graphs, and the runtime's pool would hold memory
// that it cannot see.
static jit_status scratch_from_library(scratch_source *source, size_t bytes, void **memory) {
    library_scratch *s = (library_scratch *)source;
    jit_tensor made = {0}, wanted = {NULL, JIT_U8, 1, &(int64_t){(int64_t)bytes}};
    PyEval_RestoreThread(s->thread);
    bool is_made = array_view_make(s->beside, &wanted, false, &s->view, &made);
    s->thread = PyEval_SaveThread();
    *memory = made.data;
    return is_made ? JIT_OK : fail_memory(); // the library's own exception is what is raised
}

static bool launch_request(const call *c, const jit_call *request) {
    const array_view *first = &c->views[0];
    bool on_cpu = first->device.backend == BACKEND_CPU;
    bool has_allocator =
        !on_cpu && program_has_levels(c->kernel->program) && first->kind->fields[KIND_STREAM];
    library_scratch scratch; // too large to clear on every launch
    scratch.source.get = scratch_from_library;
    scratch.beside = first;
    scratch.view.array = scratch.view.capsule = NULL;
    if (on_cpu)
        cpu_threads_borrow(first->kind->torch ? torch_threads(first->kind->torch) : NULL);
    scratch.thread = PyEval_SaveThread();
    jit_status status =
        launch_with_scratch_from(c->kernel, request, has_allocator ? &scratch.source : NULL);
    PyEval_RestoreThread(scratch.thread);
    bool launched = succeeded(status);
    array_view_close(&scratch.view);
    return launched;
}

static bool launch(call *c) {
    const program *p = c->kernel->program;
    jit_call request = {.inputs = c->tensors,
                        .input_count = c->inputs,
                        .outputs = c->tensors + c->inputs,
                        .scalars = c->scalars,
                        .scalar_count = p->scalar_count};
    if (!make_outputs(c) || !array_views_stream(c->views, c->count, &request.stream))
        return false;
    request.output_count = c->count - c->inputs;
    for (size_t i = 0; i < MIN(c->count, p->input_count + p->output_count); i++)
        c->tensors[i].dtype = type_as_declared(c, i);
    return launch_request(c, &request);
}

// Shorter rows stay on the chip, and more outputs would cost the host more than they save.
static bool has_long_rows(const call *c) {
    enum { FEWEST_COLUMNS = 1024 };
    bool any = false;
    for (size_t i = 0; i < c->inputs; i++) {
        const jit_tensor *t = &c->tensors[i];
        any |= level_has_columns(c->kernel->program->forms[i].level) && t->rank &&
               t->shape[t->rank - 1] >= FEWEST_COLUMNS;
    }
    return any;
}

// Values that the backward kernel wants then follow the outputs. A pack or a capture may have only
// the plain kernel, which is also the one to find fault with a call.
static bool launch_for_autograd(call *c) {
    jit_kernel *plain = c->kernel;
    if (!has_long_rows(c) || kernel_with_saved(plain) == plain)
        return launch(c);
    c->kernel = kernel_with_saved(plain);
    bool launched = launch(c);
    c->kernel = plain;
    if (launched)
        return true;
    if (error_taken(JIT_ERROR_NOT_CACHED))
        plain->derived[DERIVED_WITH_SAVED] = plain;
    else if (!error_taken(JIT_ERROR_ARGUMENT))
        return false;
    while (c->count > c->inputs)
        array_view_close(&c->views[--c->count]);
    return launch(c);
}

static PyObject *launch_and_record(call *c, python_kernel *self, const torch_api *dispatcher,
                                   PyObject *args) {
    const jit_signature *s = jit_signature_of(c->kernel);
    if (!launch_for_autograd(c))
        return NULL;
    return torch_record(dispatcher,
                        Py_BuildValue("ONNNN", self->identity, PyLong_FromVoidPtr(c->kernel),
                                      scalars_to_tuple(c->scalars, s->scalar_count), results(c),
                                      arrays_between(c, c->inputs + s->output_count, c->count)),
                        args);
}

// What PyTorch makes of the tensors among a call's arguments.
typedef struct {
    const torch_api *dispatcher; // NULL if there is no tensor
    bool other_arrays;
    torch_need need; // the greatest
} survey;

// Only an input can be recorded on the direct path.
static bool survey_value(survey *s, PyObject *value, bool is_input) {
    const array_kind *kind = kind_of(value);
    const torch_api *dispatcher = kind ? kind->torch : NULL;
    if (!dispatcher) {
        s->other_arrays |= is_input;
        return kind != NULL;
    }
    if (s->need != TORCH_DISPATCH) {
        bool watched = !s->dispatcher && torch_is_watched(dispatcher);
        torch_need need = watched ? TORCH_DISPATCH : torch_need_of(dispatcher, value);
        s->need = need && !is_input ? TORCH_DISPATCH : MAX(s->need, need);
    }
    s->dispatcher = dispatcher;
    return !PyErr_Occurred();
}

// A tensor that is given as a scalar becomes an input if reading it would wait for a GPU. Otherwise
// PyTorch reads it, and does not check that it has memory.
static bool survey_scalar(survey *s, PyObject *value) {
    if (!survey_value(s, value, false))
        return false;
    if (s->need == TORCH_DISPATCH || !kind_of(value)->torch)
        return true;
    array_view view;
    jit_tensor tensor;
    if (array_view_open(value, &view, &tensor) && view.device.backend != BACKEND_CPU &&
        !s->other_arrays)
        s->need = TORCH_DISPATCH;
    array_view_close(&view);
    return error_dismissed();
}

static bool survey_call(survey *s, PyObject *args, PyObject *out, PyObject *keywords) {
    bool sound = true;
    for (Py_ssize_t i = 0, count = PyTuple_Size(args); sound && i < count; i++)
        sound = survey_value(s, PyTuple_GetItem(args, i), true);
    for (Py_ssize_t i = 0; sound && out && i < PyTuple_Size(out); i++)
        sound = survey_value(s, PyTuple_GetItem(out, i), false);
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t at = 0; sound && keywords && PyDict_Next(keywords, &at, &key, &value);)
        if (!PyFloat_CheckExact(value) && !PyLong_CheckExact(value) && !is_out(key))
            sound = survey_scalar(s, value);
    if (s->need && (out || s->other_arrays))
        s->need = TORCH_DISPATCH;
    return sound;
}

static bool has_declared_types(const call *c) {
    const jit_signature *s = jit_signature_of(c->kernel);
    for (size_t i = 0; i < c->inputs; i++)
        if (type_as_declared(c, i) != s->inputs[i].dtype)
            return false;
    return true;
}

static PyObject *run(call *c, python_kernel *self, PyObject *args, PyObject *keywords) {
    survey found = {0};
    if (!survey_call(&found, args, c->out, keywords))
        return NULL;
    bool direct = found.need != TORCH_DISPATCH && add_inputs(c, args) && add_given_outputs(c);
    if (direct && !find_kernel(c, self))
        return NULL;
    // What is not plain memory of the right type may yet become so: PyTorch resolves lazy tensors,
    // and autocast converts. If not, the same error comes from there.
    bool to_torch = found.need == TORCH_DISPATCH || (found.dispatcher && !found.other_arrays);
    if (to_torch && !(direct && has_declared_types(c)))
        return error_dismissed() ? torch_dispatch(found.dispatcher, self->identity, args, keywords)
                                 : NULL;
    if (!direct)
        return NULL;
    const jit_signature *s = jit_signature_of(c->kernel);
    if (!scalars_from_keywords(s, self->bare, keywords, c->scalars))
        return NULL;
    if (found.need == TORCH_RECORD)
        return launch_and_record(c, self, found.dispatcher, args);
    return launch(c) ? results(c) : NULL;
}

// Field by field, as a call is too large to clear each time.
static void start_call(call *c) {
    c->count = 0;
    c->out = NULL;
    c->lacks_outputs = false;
}

static PyObject *end_call(call *c, PyObject *result) {
    while (c->count)
        array_view_close(&c->views[--c->count]);
    Py_XDECREF(c->out);
    return result;
}

PyObject *kernel_call(PyObject *self, PyObject *args, PyObject *keywords) {
    call c;
    start_call(&c);
    PyObject *key = NULL, *out = NULL;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &out);) {
        if (out == Py_None || !is_out(key))
            continue;
        bool several = PyTuple_Check(out) || PyList_Check(out);
        if (!(c.out = several ? PySequence_Tuple(out) : PyTuple_Pack(1, out)))
            return NULL;
    }
    return end_call(&c, run(&c, (python_kernel *)self, args, keywords));
}

PyObject *kernel_launch(PyObject *self, PyObject *args) {
    PyObject *scalars = NULL, *inputs = NULL, *outputs = NULL;
    if (!PyArg_ParseTuple(args, "O!O!|O!", &PyTuple_Type, &scalars, &PyTuple_Type, &inputs,
                          &PyTuple_Type, &outputs))
        return NULL;
    call c;
    start_call(&c);
    c.out = Py_XNewRef(outputs);
    bool ready = add_inputs(&c, inputs) && add_given_outputs(&c) &&
                 find_kernel(&c, (python_kernel *)self) &&
                 scalars_from_tuple(jit_signature_of(c.kernel), scalars, c.scalars);
    return end_call(&c, ready && launch(&c) ? results(&c) : NULL);
}
