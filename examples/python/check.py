"""Uses the Rust module from NumPy, and on a GPU from PyTorch and CuPy.

    cargo matx build -p matx-python-example
    cp target/debug/libsoftplus.so target/softplus.so
    PYTHONPATH=target python3 examples/python/check.py
"""

import importlib.util
import sys
import unittest

import numpy as np
import softplus

VIEWS = [lambda x: x, lambda x: x.T, lambda x: x[3:-2:2, 5::3]]
VALUES = np.random.default_rng(1).normal(size=(1500, 2048)).astype(np.float32)


def load_for_gpu(name):
    if importlib.util.find_spec(name) is None:
        raise unittest.SkipTest(f"needs {name}")
    module = importlib.import_module(name)
    if not module.cuda.is_available():
        raise unittest.SkipTest("needs a GPU")
    return module


class RoundTrips(unittest.TestCase):
    def check(self, produce, address, from_dlpack, to_numpy, stream=None):
        for view in VIEWS:
            expected = VALUES.copy()
            view(expected)[...] = np.logaddexp(0, view(VALUES))

            result = softplus.softplus(view(produce()))
            theirs = from_dlpack(result)
            self.assertEqual(address(theirs), result.address)
            np.testing.assert_allclose(to_numpy(theirs + 0), view(expected), rtol=1e-5)

            whole = produce()
            self.assertEqual(softplus.softplus_(view(whole), stream=stream), address(view(whole)))
            np.testing.assert_allclose(to_numpy(whole + 0), expected, rtol=1e-5)

    def test_numpy(self):
        self.check(VALUES.copy, lambda x: x.ctypes.data, np.from_dlpack, lambda x: x)

    def test_torch(self):
        torch = load_for_gpu("torch")

        def produce():
            # Still being computed when matx is handed it.
            x = torch.from_numpy(VALUES / 2).cuda()
            torch.cuda._sleep(20_000_000)
            return x.mul_(2)

        with torch.cuda.stream(stream := torch.cuda.Stream()):
            to_numpy = lambda x: x.cpu().numpy()
            self.check(produce, torch.Tensor.data_ptr, torch.from_dlpack, to_numpy, stream.cuda_stream)

    def test_cupy(self):
        cupy = load_for_gpu("cupy")
        with cupy.cuda.Stream(non_blocking=True) as stream:
            produce = lambda: cupy.asarray(VALUES / 2) * 2
            self.check(produce, lambda x: x.data.ptr, cupy.from_dlpack, cupy.asnumpy, stream.ptr)

    def test_a_borrowed_array_is_given_back(self):
        x = VALUES[:4, :4].copy()
        references = sys.getrefcount(x)
        softplus.softplus_(x)
        self.assertEqual(sys.getrefcount(x), references)

    def test_bad_arrays_are_refused(self):
        frozen = VALUES.copy()
        frozen.flags.writeable = False
        for array, words in [(frozen, "read-only"), (VALUES[0], "rank 2"), (np.zeros((2, 2)), "f32")]:
            with self.assertRaisesRegex(ValueError, words):
                softplus.softplus_(array)


if __name__ == "__main__":
    unittest.main(verbosity=2)
