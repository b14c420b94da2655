"""Users' own HIP source: on a GPU if there is one, and over the stand-in for the HIP runtime."""

import ctypes
import pickle

import numpy as np
import pytest
from processes import run_python

import hipjit

TEXT = """#include <hip/hip_runtime.h>
#include "step.h"
extern "C" __global__ void add(T *y, T amount, int n) {
    int i = blockIdx.x*blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(y + i, amount*STEP);
}"""
CODE = TEXT, "add", ["-DT=float"], {"step.h": "#define STEP 2"}
add = pickle.loads(pickle.dumps(hipjit.source(*CODE)))


def test_it_runs_on_a_gpu():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("it needs a GPU")
    y = torch.zeros(6, device="cuda")
    add(y[1:], np.float32(1.5), ctypes.c_int(4), grid=(2, 3), block=2)
    assert y.tolist() == [0, 9, 9, 9, 9, 0]


def test_the_runtime_gets_the_launch(build):
    """The array claims to be on a GPU. The stand-in records a launch, and follows no pointer."""
    program = f"""
import ctypes, hipjit, numpy
runtime = ctypes.CDLL({str(build / "tests/double6/libamdhip64.so.6")!r})
pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
pointer_of.restype, pointer_of.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
memory, ROCM = numpy.zeros(4, "f4"), 10

class OnGpu:
    def __dlpack__(self):
        capsule = memory.__dlpack__()
        ctypes.c_int.from_address(pointer_of(capsule, b"dltensor") + 8).value = ROCM
        return capsule

add = hipjit.source(*{CODE!r})
add(OnGpu(), numpy.float32(1), ctypes.c_int(4), grid=77, block=(96, 2), shared_bytes=512)
state = bytes((ctypes.c_char * 512).in_dll(runtime, "state"))
sizes, address = numpy.uint32([77, 96, 512]), numpy.uint64(memory.ctypes.data)
print(sizes.tobytes() in state, address.tobytes() in state)
try:
    hipjit.source({TEXT!r}, "add")(OnGpu(), grid=1, block=1)
except hipjit.CompileError as error:
    print("step.h" in str(error))
"""
    assert run_python(program) == "True True\nTrue\n"


@pytest.mark.parametrize(
    ("arguments", "grid", "error", "message"),
    [
        ((np.ones(1),), 1, hipjit.DeviceError, "GPU"),
        ((np.ones(1), 4), 1, TypeError, "ctypes.c_int"),
        ((ctypes.c_int(4),), 1, TypeError, "must be an array"),
        ((np.ones(1),), 2**32, hipjit.ArgumentError, "from 0 to"),
        ((np.ones(1),), (1, 1, 1, 1), hipjit.ArgumentError, "1 to 3 dimensions"),
    ],
)
def test_bad_calls(arguments, grid, error, message):
    with pytest.raises(error, match=message):
        add(*arguments, grid=grid, block=1)


def test_it_is_not_traced_or_differentiated():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="cannot be traced or differentiated"):
        add(torch.ones(1, requires_grad=True), grid=1, block=1)
    with pytest.raises(TypeError, match="cannot be traced or differentiated"):
        torch.fx.experimental.proxy_tensor.make_fx(lambda y: add(y, grid=1, block=1))(torch.ones(1))
