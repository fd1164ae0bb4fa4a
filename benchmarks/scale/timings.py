"""Timing results, and a table that compares them across installation sizes."""

from typing import NamedTuple


class BenchmarkTiming(NamedTuple):
    seconds: float
    cpu: float
    note: str = ""


TimingsByName = dict[str, BenchmarkTiming]


def print_table(title: str, timings_by_size: dict[int, TimingsByName], *, unit: str) -> None:
    """Print wall time and, in parentheses, CPU time, in `unit`.

    The ratio compares the largest size with the smallest.
    """
    sizes, factor = sorted(timings_by_size), 1000 if unit == "ms" else 1
    print(f"\n{f'{title}, in {unit}':<58}" + "".join(f"{size:>18,}" for size in sizes) + f"{'ratio':>16}")
    for name in dict.fromkeys(name for size in sizes for name in timings_by_size[size]):
        cells = [timings_by_size[size].get(name) for size in sizes]
        timings = list(filter(None, cells))
        small, large = timings[0], timings[-1]
        times = [f"{cell.seconds * factor:.1f} ({cell.cpu * factor:.1f})" if cell else "" for cell in cells]
        ratio = f"{large.seconds / small.seconds:.1f} ({large.cpu / small.cpu:.1f})"
        print(f"{name:<58}" + "".join(f"{time:>18}" for time in times) + f"{ratio:>16}  {large.note}", flush=True)
