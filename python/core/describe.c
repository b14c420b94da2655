#include "describe.h"

#include "jit/kernel.h"
#include "plan/shapes.h"

// How a value changes when a job's rows are dealt out to several calls.
typedef enum {
    PIECES_AGREE,  // each call has the right value, for its own rows
    PIECES_ADD_UP, // the calls' values must be added
    PIECES_FAIL,
} pieces;

static pieces pieces_of(const program *p, const node *n, const uint8_t *known) {
    unsigned sums = 0;
    for (unsigned a = 0; a < n->arity; a++) {
        pieces operand = known[p->order.position[n->args[a]->id]];
        if (operand == PIECES_FAIL)
            return PIECES_FAIL;
        sums += operand == PIECES_ADD_UP;
    }
    if (n->op == OP_ROW || n->op == OP_ROWS)
        return PIECES_FAIL;
    bool crosses = node_reduces_across(n) && level_has_rows(node_domain(n).level);
    if (!sums && !crosses)
        return PIECES_AGREE;
    bool scales = (n->op == OP_MUL || n->op == OP_CHAIN) && sums == 1;
    bool adds = (n->op == OP_ADD || n->op == OP_SUB || n->op == OP_NEG || n->op == OP_CONVERT ||
                 n->op == OP_STORE) &&
                sums == n->arity;
    bool is_linear = crosses ? n->op == OP_SUM && !sums : scales || adds || n->op == OP_SUM;
    return is_linear && type_is_float(n->type) && !level_has_rows(n->level) ? PIECES_ADD_UP
                                                                            : PIECES_FAIL;
}

// A bit for each output that is a sum over the calls, or None if the rows cannot be dealt out.
static PyObject *summed_outputs(const program *p) {
    uint8_t *known = PyMem_Malloc(p->order.count);
    if (!known)
        return PyErr_NoMemory();
    unsigned long outputs[PIECES_FAIL + 1] = {0};
    for (size_t i = 0; i < p->order.count; i++) {
        const node *n = p->order.nodes[i];
        known[i] = (uint8_t)pieces_of(p, n, known);
        if (n->op == OP_STORE)
            outputs[known[i]] |= 1UL << (p->views[n->bits / 2].operand - p->input_count);
    }
    PyMem_Free(known);
    return outputs[PIECES_FAIL] || (outputs[PIECES_AGREE] & outputs[PIECES_ADD_UP])
               ? Py_NewRef(Py_None)
               : PyLong_FromUnsignedLong(outputs[PIECES_ADD_UP]);
}

static bool outputs_are_equal(const program *p, size_t a, size_t b) {
    const node *x = p->results[a], *y = p->results[b];
    if (p->result_count != p->output_count || p->outputs[a].dtype != p->outputs[b].dtype)
        return false;
    if (x->op != OP_STORE)
        return x == y;
    const operand_form *first = &p->forms[p->input_count + a],
                       *second = &p->forms[p->input_count + b];
    return x->args[0] == y->args[0] && x->args[1] == y->args[1] && first->level == second->level &&
           first->is_short == second->is_short;
}

// For each output, the first that always has the same values.
static PyObject *first_equal_outputs(const program *p) {
    int64_t firsts[JIT_MAX_TENSORS] = {0};
    for (size_t i = 0; i < p->output_count; i++)
        while ((size_t)firsts[i] < i && !outputs_are_equal(p, (size_t)firsts[i], i))
            firsts[i]++;
    return tuple_of(firsts, (int)p->output_count);
}

// A bit for each input whose values the code reads.
static unsigned long read_inputs(const program *p) {
    unsigned long read = 0;
    for (size_t i = 0; i < p->order.count; i++) {
        const node *n = p->order.nodes[i];
        if (n->op == OP_INPUT)
            read |= 1UL << n->bits;
        else if (n->op == OP_VIEW)
            read |= 1UL << p->views[n->bits / 2].operand;
        else if (n->op == OP_TABLE_FACT)
            read |= 1UL << n->bits / FACT_COUNT;
    }
    return read;
}

static PyObject *describe_tensors(const program *p, size_t first, size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        const jit_parameter *about = program_operand(p, first + i);
        const operand_form *form = &p->forms[first + i];
        tuple_fill(
            &tuple, i,
            Py_BuildValue("szsNN", about->name, jit_dtype_name(about->dtype),
                          form->level == LEVEL_ELEMENT ? "" : level_name_of(form->level).text,
                          PyBool_FromLong(form->is_table),
                          PyBool_FromLong(p->has_two_lengths && !form->is_short &&
                                          level_has_columns(form->level))));
    }
    return tuple;
}

static PyObject *describe_scalars(const program *p) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)p->scalar_count);
    for (size_t i = 0; tuple && i < p->scalar_count; i++)
        tuple_fill(&tuple, i,
                   Py_BuildValue("sz", p->scalars[i].name, jit_dtype_name(p->scalars[i].dtype)));
    return tuple;
}

PyObject *kernel_describe(PyObject *self, PyObject *names) {
    const jit_kernel *k = python_kernel_for_types((python_kernel *)self, names, host_device);
    if (!k)
        return NULL;
    const program *p = k->program;
    return Py_BuildValue("(sNNN)(sNNkNN)", p->name, describe_tensors(p, 0, p->input_count),
                         describe_tensors(p, p->input_count, p->output_count), describe_scalars(p),
                         p->canonical, PyBool_FromLong(program_has_levels(p)),
                         PyBool_FromLong(p->has_row_structure), read_inputs(p), summed_outputs(p),
                         first_equal_outputs(p));
}

static bool read_shape(PyObject *given, tensor_shape *shape) {
    Py_ssize_t rank = PyTuple_Size(given);
    if (rank > JIT_MAX_RANK)
        return REFUSE(PyExc_ValueError, "the array has %zd axes, and the limit is %d", rank,
                      JIT_MAX_RANK);
    shape->rank = (int)rank;
    for (int axis = 0; axis < rank && !PyErr_Occurred(); axis++)
        shape->extents[axis] = PyLong_AsLongLong(PyTuple_GetItem(given, axis));
    return !PyErr_Occurred();
}

PyObject *kernel_check_shapes(PyObject *self, PyObject *args) {
    PyObject *names = NULL, *given = NULL;
    if (!PyArg_ParseTuple(args, "OO!", &names, &PyTuple_Type, &given))
        return NULL;
    const jit_kernel *k = python_kernel_for_types((python_kernel *)self, names, host_device);
    if (!k)
        return NULL;
    const program *p = k->program;
    bool has_outputs = (size_t)PyTuple_Size(given) > p->input_count;
    tensor_shape shapes[JIT_MAX_TENSORS];
    jit_tensor tensors[JIT_MAX_TENSORS];
    for (size_t i = 0; i < p->input_count + (has_outputs ? p->output_count : 0); i++) {
        PyObject *shape = PyTuple_GetItem(given, (Py_ssize_t)i);
        if (!shape || !read_shape(shape, &shapes[i]))
            return NULL;
        tensors[i] = (jit_tensor){.rank = shapes[i].rank, .shape = shapes[i].extents};
    }
    job_shape job;
    return succeeded(shapes_of_job(p, tensors, has_outputs ? tensors + p->input_count : NULL, &job))
               ? Py_NewRef(Py_None)
               : NULL;
}
