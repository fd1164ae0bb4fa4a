from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch


def select_device_and_dtype() -> tuple[torch.device, torch.dtype]:
    """Return the fastest device and dtype.

    Native bfloat16 is about three times faster, and emulated bfloat16 far slower.
    """
    if torch.cuda.is_available():
        has_native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if has_native_bfloat16 else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    cpu_capabilities: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    # Intel's AVX-512 has the instructions too, and runs them more slowly than those for float32.
    has_native_bfloat16 = cpu_capabilities.get("amx_bf16") or (
        cpu_capabilities.get("avx512_bf16") and "Intel" not in cpu_capabilities["cpu_name"]
    )
    return torch.device("cpu"), torch.bfloat16 if has_native_bfloat16 else torch.float32


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Limit PyTorch to one core in each thread that starts inside the block."""
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)
