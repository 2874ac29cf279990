"""Many small NumPy products run far faster on one thread, above all on a busy machine."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


def one_blas_thread() -> AbstractContextManager:
    return _controller().limit(limits=1, user_api="blas")
