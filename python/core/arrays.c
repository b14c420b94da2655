#include "arrays.h"

#include "device/huge_pages.h"
#include "expr/types.h"

enum { MAX_ORDINAL = 255 };

static jit_dtype dtype_of(const dl_tensor *t) {
    static const uint8_t codes[TYPE_COUNT] = {[JIT_F16] = DL_FLOAT,
                                              [JIT_BF16] = DL_BFLOAT,
                                              [JIT_F32] = DL_FLOAT,
                                              [JIT_F64] = DL_FLOAT,
                                              [JIT_F8E4M3] = DL_E4M3FN,
                                              [JIT_F8E5M2] = DL_E5M2,
                                              [JIT_F8E4M3FNUZ] = DL_E4M3FNUZ,
                                              [JIT_F8E5M2FNUZ] = DL_E5M2FNUZ,
                                              [JIT_BOOL] = DL_BOOL,
                                              [JIT_I8] = DL_INT,
                                              [JIT_I16] = DL_INT,
                                              [JIT_I32] = DL_INT,
                                              [JIT_I64] = DL_INT,
                                              [JIT_U8] = DL_UINT,
                                              [JIT_U16] = DL_UINT,
                                              [JIT_U32] = DL_UINT,
                                              [JIT_U64] = DL_UINT,
                                              [JIT_F8E8M0] = DL_E8M0FNU};
    if (t->code == DL_E2M1FN && t->bits == 4 && t->lanes == 2)
        return JIT_F4E2M1;
    for (jit_dtype type = JIT_F16; t->lanes == 1 && type_is_valid(type); type++)
        if (codes[type] == t->code && types[type].bits == t->bits && !type_is_paired(type))
            return type;
    return JIT_NO_DTYPE;
}

static bool device_of(const dl_tensor *t, array_device *device) {
    bool host = t->device_type == DL_CPU || t->device_type == DL_CUDA_HOST ||
                t->device_type == DL_ROCM_HOST;
    bool cuda = t->device_type == DL_CUDA || t->device_type == DL_CUDA_MANAGED;
    *device = (array_device){host   ? BACKEND_CPU
                             : cuda ? BACKEND_CUDA
                                    : BACKEND_HIP,
                             host ? 0 : t->device_id};
    return (host || cuda || t->device_type == DL_ROCM) && device->ordinal >= 0 &&
           device->ordinal <= MAX_ORDINAL;
}

// The capsule is never marked as consumed, so its own destructor releases the tensor.
static bool export_capsule(array_view *view, dl_tensor *t) {
    view->capsule =
        PyObject_CallFunctionObjArgs(view->kind->fields[KIND_EXPORT], view->array, NULL);
    if (!view->capsule)
        return false;
    if (!PyCapsule_IsValid(view->capsule, "dltensor_versioned")) {
        const dl_tensor *plain = PyCapsule_GetPointer(view->capsule, "dltensor");
        if (plain)
            *t = *plain;
        return plain != NULL;
    }
    const dl_versioned *versioned = PyCapsule_GetPointer(view->capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return REFUSE(PyExc_BufferError, "DLPack version %u is not supported", versioned->major);
    *t = versioned->tensor;
    view->read_only = (versioned->flags & (DL_READ_ONLY | DL_COPIED)) != 0;
    return true;
}

static bool export_tensor(array_view *view, dl_tensor *t) {
    return view->kind->export_borrowed ? view->kind->export_borrowed(view->array, t) == 0
                                       : export_capsule(view, t);
}

// CuPy divides a byte stride as an unsigned number, which spoils a negative one's top bits. No
// other library's strides are ever this large.
static int64_t mended_stride(int64_t stride, unsigned bits) {
    int64_t size = MAX(bits / 8, 1);
    return stride > INT64_MAX / size ? (int64_t)((uint64_t)stride * (uint64_t)size) / size : stride;
}

static bool copy_axes(const dl_tensor *t, array_view *view) {
    if (t->rank < 0 || t->rank > JIT_MAX_RANK)
        return REFUSE(PyExc_ValueError, "the array has %d axes, and the limit is %d", t->rank,
                      JIT_MAX_RANK);
    for (int axis = 0; axis < t->rank; axis++) {
        view->shape[axis] = t->shape[axis];
        if (t->strides)
            view->strides[axis] =
                view->capsule ? mended_stride(t->strides[axis], t->bits) : t->strides[axis];
    }
    return true;
}

// Field by field, as the axes are too large to clear on every call.
static void start_view(array_view *view, PyObject *array, const array_kind *kind) {
    view->array = Py_NewRef(array);
    view->capsule = NULL;
    view->kind = kind;
    view->read_only = false;
}

static bool refuse_non_array(PyObject *value) {
    PyObject *name = PyObject_GetAttrString((PyObject *)Py_TYPE(value), "__name__");
    if (name)
        PyErr_Format(PyExc_TypeError, "expected an array, not %S; scalars go by keyword", name);
    Py_XDECREF(name);
    return false;
}

static bool open_view(PyObject *array, array_view *view, jit_tensor *tensor) {
    start_view(view, array, kind_of(array));
    if (view->kind && view->kind->given == Py_None)
        return refuse_non_array(array);
    dl_tensor t = {0};
    if (!view->kind || !export_tensor(view, &t) || !copy_axes(&t, view))
        return false;
    *tensor = (jit_tensor){t.data ? (char *)t.data + t.byte_offset : NULL, dtype_of(&t), t.rank,
                           view->shape, t.strides ? view->strides : NULL};
    if (!tensor->dtype)
        PyErr_Format(PyExc_TypeError, "the array's element type is not one of %s", type_names());
    else if (!device_of(&t, &view->device))
        PyErr_SetString(PyExc_TypeError, "the array is not on the CPU or on an AMD or NVIDIA GPU");
    else
        return true;
    return false;
}

bool array_view_open(PyObject *array, array_view *view, jit_tensor *tensor) {
    return open_view(array, view, tensor) &&
           (!view->kind->torch || torch_check_memory(view->kind->torch, array, tensor));
}

static bool is_contiguous(const jit_tensor *t) {
    int64_t stride = 1;
    for (int axis = t->rank - 1; t->strides && axis >= 0; stride *= t->shape[axis--])
        if (t->strides[axis] != stride)
            return false;
    return true;
}

// NULL, with no exception, rather than touch a GPU that is not the tensor's.
static PyObject *empty_like(const array_view *like, const jit_tensor *tensor) {
    const torch_api *torch = like->kind->torch;
    bool on_gpu = like->device.backend != BACKEND_CPU;
    if (torch && is_contiguous(tensor))
        return !on_gpu || torch_is_current_gpu(torch, like->device.ordinal)
                   ? torch_empty(torch, tensor, on_gpu)
                   : NULL;
    return PyObject_CallFunctionObjArgs(like->kind->fields[KIND_EMPTY_LIKE], like->array, NULL);
}

static bool open_like(PyObject *array, const array_view *like, const jit_tensor *like_tensor,
                      array_view *view, jit_tensor *tensor) {
    PyObject *ask = like->kind->fields[KIND_ADDRESS];
    if (!ask || !is_contiguous(like_tensor))
        return open_view(array, view, tensor);
    start_view(view, array, like->kind);
    view->device = like->device;
    *tensor = *like_tensor;
    PyObject *address = PyObject_CallFunctionObjArgs(ask, array, NULL);
    if (!address)
        return false;
    tensor->data = PyLong_AsVoidPtr(PyTuple_GetItem(address, 0));
    view->device.ordinal = (int)PyLong_AsLong(PyTuple_GetItem(address, 1));
    Py_DECREF(address);
    return !PyErr_Occurred();
}

// The quick ways make an array on the current device, which may not be the one that is wanted.
static bool make_quickly(const array_view *beside, const jit_tensor *wanted, bool alike,
                         array_view *view, jit_tensor *tensor) {
    if (!alike && !beside->kind->torch)
        return false;
    PyObject *array = empty_like(beside, wanted);
    bool made = array && open_like(array, beside, wanted, view, tensor) &&
                same_device(view->device, beside->device);
    Py_XDECREF(array);
    if (!made)
        array_view_close(view);
    return made;
}

static bool make_anywhere(const array_view *beside, const jit_tensor *wanted, array_view *view,
                          jit_tensor *tensor) {
    PyObject *shape = PyErr_Occurred() ? NULL : tuple_of(wanted->shape, wanted->rank);
    PyObject *array =
        shape ? PyObject_CallFunction(beside->kind->fields[KIND_EMPTY], "ONs", beside->array, shape,
                                      jit_dtype_name(wanted->dtype))
              : NULL;
    bool made = array && open_view(array, view, tensor);
    Py_XDECREF(array);
    return made;
}

bool array_view_make(const array_view *beside, const jit_tensor *wanted, bool alike,
                     array_view *view, jit_tensor *tensor) {
    view->array = view->capsule = NULL;
    if (!make_quickly(beside, wanted, alike, view, tensor) &&
        !make_anywhere(beside, wanted, view, tensor))
        return false;
    if (view->kind->torch && view->device.backend == BACKEND_CPU) // NumPy does this itself
        advise_huge_pages(tensor->data, torch_bytes_spanned(tensor));
    return true;
}

void array_view_close(array_view *view) {
    Py_CLEAR(view->capsule);
    Py_CLEAR(view->array);
}

bool array_views_stream(const array_view *views, size_t count, void **stream) {
    const array_view *first = &views[0];
    for (size_t i = 1; i < count; i++) {
        if (!same_device(views[i].device, first->device))
            return REFUSE(PyExc_ValueError, "the arrays are on different devices");
        if (first->device.backend != BACKEND_CPU &&
            views[i].kind->fields[KIND_STREAM] != first->kind->fields[KIND_STREAM])
            return REFUSE(PyExc_TypeError, "the arrays are of different libraries, whose streams "
                                           "differ; convert them with from_dlpack");
    }
    PyObject *ask = first->device.backend == BACKEND_CPU ? NULL : first->kind->fields[KIND_STREAM];
    PyObject *ordinal = ask ? PyLong_FromLong(first->device.ordinal) : NULL;
    PyObject *handle = ordinal ? PyObject_CallFunctionObjArgs(ask, ordinal, NULL) : NULL;
    Py_XDECREF(ordinal);
    *stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

bool array_view_written(const array_view *view) {
    PyObject *tell = view->kind->fields[KIND_WRITTEN];
    PyObject *arrays = tell ? PyTuple_Pack(1, view->array) : NULL;
    if (arrays)
        Py_XDECREF(PyObject_CallFunctionObjArgs(tell, arrays, NULL));
    Py_XDECREF(arrays);
    return !PyErr_Occurred();
}

jit_context *array_device_context(array_device device) {
    static jit_context *contexts[BACKEND_COUNT][MAX_ORDINAL + 1];
    jit_context **context = &contexts[device.backend][device.ordinal];
    if (*context)
        return *context;
    char name[24];
    snprintf(name, sizeof name, device.backend == BACKEND_CPU ? "%s" : "%s:%d",
             backend_names[device.backend], device.ordinal);
    *context = jit_context_create(&(jit_options){.device = name});
    if (!*context)
        raise_last_error();
    return *context;
}
