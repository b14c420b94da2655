"""Each recipe on the cookbook's page, run by the command."""

import subprocess

import numpy as np
import pytest
from recipes import RECIPES, manifest
from references import CASES, TABLE_ROWS, philox, rms

import hipjit


@pytest.fixture
def run(build, tmp_path):
    def run(kernel, inputs, scalars, output_count, dtype=None):
        command = [build / "hipjit", "run", kernel]
        for i, array in enumerate(inputs):
            np.save(tmp_path / f"in{i}.npy", array)
            command.append(tmp_path / f"in{i}.npy")
        outputs = [tmp_path / f"out{i}.npy" for i in range(output_count)]
        command += [word for path in outputs for word in ("-o", path)]
        command += [f"--set={name}={value}" for name, value in scalars.items()]
        command += [f"--dtype={dtype}"] if dtype else []
        command += [f"--table={TABLE_ROWS}"] if "-> T[" in kernel else []
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [np.load(path) for path in outputs]

    return run


def widened(case):
    return {
        name: np.array(array, float, order="C") if array.dtype.kind == "f" else array
        for name, array in case.inputs.items()
    }


def expected_of(case, inputs):
    results = case.reference(**inputs, **case.scalars)
    return results if isinstance(results, tuple) else (results,)


def assert_matches(got, expected):
    assert got.shape == expected.shape
    if expected.dtype == float:
        # Terms of about the largest result's size may cancel, each with an error of 2**-24 of it.
        largest = np.nanmax(abs(expected), axis=-1 if got.ndim > 1 else None, initial=0)
        for_each = largest[..., None] if got.ndim > 1 else largest
        assert np.isclose(got, expected, 2e-6, 2e-6 * for_each, equal_nan=True).all(), (
            got - expected
        )
    else:
        np.testing.assert_array_equal(got, expected.astype(got.dtype))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_values(run, case):
    expected = expected_of(case, widened(case))
    text = RECIPES[case.name].text
    got = run(text, case.inputs.values(), case.scalars, len(expected), case.dtype)
    for pair in zip(got, expected, strict=True):
        assert_matches(*pair)


def finite_differences(case, incoming, name, step=1e-5):
    inputs = widened(case)
    varied, slopes = inputs[name], np.empty(inputs[name].shape)
    for place in np.ndindex(varied.shape):
        ends, middle = [], varied[place]
        for varied[place] in (middle + step, middle - step):
            ends.append(sum(map(np.vdot, incoming, expected_of(case, inputs))))
        varied[place], slopes[place] = middle, (ends[0] - ends[1]) / (2 * step)
    return slopes


@pytest.mark.parametrize(
    "case", [c for c in CASES if RECIPES[c.name].note("gradients")], ids=lambda case: case.name
)
def test_gradients(run, case):
    recipe, random = RECIPES[case.name], np.random.default_rng(1)
    names = recipe.note("gradients").split(", ")
    incoming = [random.normal(size=y.shape).astype("f4") for y in expected_of(case, widened(case))]
    kernel = f"backward[{recipe.note('gradients')}] {recipe.text}"
    gradients = run(kernel, [*incoming, *case.inputs.values()], case.scalars, len(names))
    for name, got in zip(names, gradients, strict=True):
        slopes = finite_differences(case, incoming, name)
        broadcast = tuple(axis for axis, extent in enumerate(slopes.shape) if extent == 1)
        assert_matches(got.sum(broadcast, keepdims=True), slopes)


def test_llama_rounds_twice_and_gemma_once(run):
    x, w = np.random.default_rng(2).normal(size=(2, 256)).astype("f2")
    exact = rms(x.astype(float), 1e-6)
    twice, once = exact.astype("f2") * w, (exact * (1 + w.astype(float))).astype("f2")
    assert (twice != (exact * w).astype("f2")).any()
    assert_matches(*run(RECIPES["rms_llama"].text, [x, w], {"eps": 1e-6}, 1), twice)
    assert_matches(*run(RECIPES["rms_gemma"].text, [x, w], {"eps": 1e-6}, 1), once)


def case_named(name):
    return next(case for case in CASES if case.name == name)


@pytest.mark.parametrize(
    ("name", "written"),
    [("add_rms", ["x", "residual"]), ("add_squares", ["total"]), ("adamw", ["p", "m", "v"])],
)
def test_in_place(name, written):
    case = case_named(name)
    inputs = {key: array.copy() for key, array in case.inputs.items()}
    out = tuple(inputs[key] for key in written)
    hipjit.define(RECIPES[name].text)(*inputs.values(), **case.scalars, out=out)
    for pair in zip(out, expected_of(case, widened(case)), strict=True):
        assert_matches(*pair)


@pytest.mark.parametrize(("name", "strides"), [("from_q8_0", (17, 34)), ("from_q4_0", (9, 18))])
def test_ggml_blocks_are_read_where_they_lie(name, strides):
    case = case_named(name)
    q, d = case.inputs.values()
    blocks = np.array(list(zip(d, q, strict=True)), [("d", d.dtype), ("q", q.dtype, q.shape[1])])
    assert (blocks["d"].strides[0] // 2, blocks["q"].strides[0]) == strides
    got = hipjit.define(RECIPES[name].text)(blocks["q"], blocks["d"])
    assert_matches(got, *expected_of(case, widened(case)))


def test_the_reference_generator_gives_the_published_answer():
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_every_recipe_has_a_reference():
    assert {case.name for case in CASES} == set(RECIPES)


def test_the_manifest_is_the_page(root):
    path = root / "manifests/cookbook.txt"
    assert path.read_text() == manifest(), "write it again with tests/cookbook/recipes.py"
