#include "call.h"

#include "plan/layout.h"
#include "scalars.h"
#include "torch.h"

#include <string.h>

typedef struct {
    array_view views[JIT_MAX_TENSORS]; // the inputs, then the outputs
    jit_tensor tensors[JIT_MAX_TENSORS];
    size_t count, inputs;
    PyObject *out; // a tuple; NULL if the outputs are to be made
    jit_kernel *kernel;
    jit_scalar scalars[JIT_MAX_SCALARS];
} call;

static bool add_operand(call *c, PyObject *array) {
    if (c->count == JIT_MAX_TENSORS)
        return REFUSE(PyExc_TypeError, "a kernel takes at most %d arrays", JIT_MAX_TENSORS);
    size_t at = c->count++;
    return array_view_open(array, &c->views[at], &c->tensors[at]);
}

static bool add_inputs(call *c, PyObject *args) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(args); i++)
        if (!add_operand(c, PyTuple_GetItem(args, i)))
            return false;
    c->inputs = c->count;
    return true;
}

static bool add_given_outputs(call *c) {
    for (Py_ssize_t i = 0; c->out && i < PyTuple_Size(c->out); i++) {
        if (!add_operand(c, PyTuple_GetItem(c->out, i)))
            return false;
        if (c->views[c->count - 1].read_only)
            return REFUSE(PyExc_ValueError, "out is read-only");
    }
    return true;
}

// Like an input where one has the right shape and type: that is quicker, and keeps its layout.
static bool add_output_like_input(call *c, size_t inputs, const jit_tensor *wanted) {
    for (size_t i = 0; i < inputs; i++) {
        const jit_tensor *t = &c->tensors[i];
        if (t->dtype != wanted->dtype || t->rank != wanted->rank ||
            c->views[i].kind != c->views[0].kind ||
            (t->rank && memcmp(t->shape, wanted->shape, (size_t)t->rank * sizeof *t->shape) != 0))
            continue;
        PyObject *array = array_empty_like(&c->views[i], t);
        if (!array)
            return false;
        size_t at = c->count++;
        bool added = array_view_open_like(array, &c->views[i], t, &c->views[at], &c->tensors[at]);
        Py_DECREF(array);
        if (!added || same_device(c->views[at].device, c->views[i].device))
            return added;
        array_view_close(&c->views[--c->count]);
        break;
    }
    return false;
}

static bool add_new_output(call *c, size_t inputs, const jit_tensor *wanted) {
    if (add_output_like_input(c, inputs, wanted))
        return true;
    PyObject *shape = PyErr_Occurred() ? NULL : PyTuple_New(wanted->rank);
    for (int axis = 0; shape && axis < wanted->rank; axis++)
        PyTuple_SetItem(shape, axis, PyLong_FromLongLong(wanted->shape[axis]));
    PyObject *array =
        shape ? PyObject_CallFunction(kind_get(c->views[0].kind, KIND_EMPTY), "ONs",
                                      c->views[0].array, shape, jit_dtype_name(wanted->dtype))
              : NULL;
    bool added = array && add_operand(c, array);
    Py_XDECREF(array);
    return added;
}

static bool add_new_outputs(call *c, const jit_signature *s) {
    int64_t shape[JIT_MAX_RANK];
    jit_tensor wanted = {.shape = shape};
    if (layout_broadcast(c->tensors, s->input_count, &wanted.rank, shape) != JIT_OK)
        return raise_last_error();
    for (size_t i = 0; i < s->output_count; i++) {
        wanted.dtype = s->outputs[i].dtype;
        if (!add_new_output(c, s->input_count, &wanted))
            return false;
    }
    return true;
}

static PyObject *results(const call *c) {
    for (size_t i = c->inputs; c->out && i < c->count; i++)
        if (!array_view_written(&c->views[i]))
            return NULL;
    if (c->count == c->inputs + 1)
        return Py_NewRef(c->views[c->inputs].array);
    PyObject *tuple = PyTuple_New((Py_ssize_t)(c->count - c->inputs));
    for (size_t i = c->inputs; tuple && i < c->count; i++)
        PyTuple_SetItem(tuple, (Py_ssize_t)(i - c->inputs), Py_NewRef(c->views[i].array));
    return tuple;
}

static bool find_kernel(call *c, python_kernel *self) {
    if (c->count == 0)
        return REFUSE(PyExc_TypeError, "the kernel needs its inputs or, if it has none, out=");
    jit_dtype last = c->tensors[c->inputs ? c->inputs - 1 : 0].dtype;
    c->kernel = python_kernel_resolve(self, c->views[0].device, last);
    return c->kernel && check_input_count(jit_signature_of(c->kernel), c->inputs);
}

static PyObject *launch(call *c) {
    const jit_signature *s = jit_signature_of(c->kernel);
    jit_call request = {.inputs = c->tensors,
                        .input_count = c->inputs,
                        .outputs = c->tensors + c->inputs,
                        .scalars = c->scalars,
                        .scalar_count = s->scalar_count};
    if ((!c->out && !add_new_outputs(c, s)) ||
        !array_views_stream(c->views, c->count, &request.stream))
        return NULL;
    request.output_count = c->count - c->inputs;
    PyThreadState *thread = PyEval_SaveThread();
    jit_status status = jit_launch(c->kernel, &request);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? results(c) : NULL;
}

// What PyTorch makes of the tensors among a call's arguments.
typedef struct {
    PyObject *dispatcher; // NULL if there is no tensor
    bool other_arrays;
    torch_need need; // the greatest
} survey;

// Only an input can be recorded on the direct path.
static bool survey_value(survey *s, PyObject *value, bool is_input) {
    PyObject *kind = array_kind(value);
    PyObject *dispatcher = kind_dispatcher(kind);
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

// PyTorch reads a tensor that is given as a scalar, and does not check that it has memory.
static bool survey_scalar(survey *s, PyObject *value) {
    if (!survey_value(s, value, false))
        return false;
    if (s->need == TORCH_DISPATCH || !kind_dispatcher(array_kind(value)))
        return true;
    array_view view;
    jit_tensor tensor;
    (void)array_view_open(value, &view, &tensor);
    array_view_close(&view);
    return error_dismissed();
}

static bool survey_call(survey *s, PyObject *args, PyObject *out, PyObject *keywords) {
    bool sound = true;
    for (Py_ssize_t i = 0; sound && i < PyTuple_Size(args); i++)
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
        if (c->tensors[i].dtype != s->inputs[i].dtype)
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
    return found.need == TORCH_RECORD
               ? torch_record(found.dispatcher, (PyObject *)self,
                              scalars_to_tuple(c->scalars, s->scalar_count), args)
               : launch(c);
}

// Field by field, as a call is too large to clear each time.
static void start_call(call *c) {
    c->count = 0;
    c->out = NULL;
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
    PyObject *scalars = NULL, *inputs = NULL;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &scalars, &PyTuple_Type, &inputs))
        return NULL;
    call c;
    start_call(&c);
    bool ready = add_inputs(&c, inputs) && find_kernel(&c, (python_kernel *)self) &&
                 scalars_from_tuple(jit_signature_of(c.kernel), scalars, c.scalars);
    return end_call(&c, ready ? launch(&c) : NULL);
}
