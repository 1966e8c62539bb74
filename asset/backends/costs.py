"""Rough counts of simple operations. They size pieces of work and choose a backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from asset.backends.paths import Decoding
from asset.backends.templates import Scoring
from asset.core.settings import JointFilter
from asset.core.threads import thread_count

if TYPE_CHECKING:
    from asset.core.raster import Raster

#: Loading Numba; loading a binding, making a context and building a program. See the benchmark
#: "first". OpenCL's includes the risk of finding no GPU, which for CUDA is known at once.
START_SECONDS = {"cpu": 0.4, "cuda": 0.3, "opencl": 0.45}
# Fitted to the "stages" and "searches" benchmarks on a 16-core host with an H100.
_CORE_RATE, _GPU_RATE = 2e10, 4e12
_MEMORY_BYTES_PER_SECOND, _BUS_BYTES_PER_SECOND = 2e10, 1e10
_LAUNCH_SECONDS = 4e-5
# Waking one more thread takes as long as this many operations.
_WAKE_OPERATIONS = 5e6
# Beside other threads, each of the calls of one scoring on a GPU also has to wait for the GIL.
_LEAST_SENT_ADDITIONS = 2e8


@dataclass(frozen=True)
class Job:
    """The work of one call."""

    operations: float
    #: What a GPU would have to be sent and send back.
    transferred_bytes: float
    #: How many such calls are expected, and the launches and copies that a GPU needs for one.
    repeats: float = 1
    launches: int = 4
    #: Whether a device without float64 would give a less accurate result.
    needs_double: bool = False
    #: The operations of a CPU, if it goes another way.
    cpu_operations: float | None = None
    #: What a GPU needs for steps that must follow each other, however wide it is.
    serial_seconds: float = 0

    def cpu_seconds(self) -> float:
        memory = self.transferred_bytes / _MEMORY_BYTES_PER_SECOND
        operations = self.cpu_operations or self.operations
        return memory + operations / (_CORE_RATE * useful_threads(operations) ** 0.8)

    def gpu_seconds(self) -> float:
        transfer = self.transferred_bytes / _BUS_BYTES_PER_SECOND
        waiting = self.launches * _LAUNCH_SECONDS + self.serial_seconds
        return waiting + transfer + self.operations / _GPU_RATE


def useful_threads(operations: float) -> int:
    """The threads with which that work, and waking them one by one, takes the least time."""
    return max(min(thread_count(), int((operations / _WAKE_OPERATIONS) ** 0.5)), 1)


def order_operations(d: int) -> float:
    """The order statistics of one pixel."""
    return d**3 / 3 + 2 * d**2 + 40 * d


def ranking_operations(joint: JointFilter) -> float:
    """The first stage for one pixel of a dense matrix."""
    return 2 * (joint.size / 4 + 2 * joint.width + 4) * (joint.n_largest + 1)


def filter_operations(joint: JointFilter) -> float:
    """Both stages for one pixel of a dense matrix."""
    return ranking_operations(joint) + order_operations(joint.n_largest)


def candidate_operations(joint: JointFilter) -> float:
    """The screen of one candidate of a search, whose filter is read on its own."""
    return joint.size * (2 * joint.n_largest + 12) + order_operations(joint.n_largest)


def template_job(additions: float, n_entries: int, launches: int) -> Job:
    """Scoring templates, of which a core adds several bytes in the time of one operation."""
    return Job(additions / 6, 4 * n_entries, launches=launches)


def is_too_short_to_send(scoring: Scoring) -> bool:
    """Whether a core is done, with sorting the evidence too, before a GPU could answer."""
    return scoring.sparse_additions + 20 * len(scoring.evidence.values) < _LEAST_SENT_ADDITIONS


def path_job(decodings: Sequence[Decoding]) -> Job:
    """Decoding paths. A GPU takes the bins of a piece one by one, and a core pays for each bin."""
    operations = sum(job.operations for job in decodings)
    n_bins = sum(len(job.totals) for job in decodings)
    longest = max((job.longest for job in decodings), default=0)
    sent = 16 * n_bins + sum(2 * job.rows.nbytes + job.lifts.nbytes for job in decodings)
    # Fitted to a 16-core host with an H200.
    return Job(
        3 * operations,
        sent,
        launches=8 + len(decodings),
        cpu_operations=0.7 * operations + 1000 * n_bins,
        serial_seconds=1.2e-6 * longest,
    )


def pair_operations(raster: "Raster", joint: JointFilter) -> float:
    """The search of one pair of bins on a GPU, with a usual share of candidates."""
    population = len(raster.neurons) / max(raster.n_bins, 1)
    return 12 + 2 * population + 0.003 * candidate_operations(joint)


def core_pair_operations(raster: "Raster", joint: JointFilter) -> float:
    """The same on a core, which skips silent bins and reads only the filters that weigh enough."""
    population = len(raster.neurons) / max(raster.n_bins, 1)
    return 0.05 + 2 * population + min(population, 1) * (1 + 0.0007 * candidate_operations(joint))


def pair_job(raster: "Raster", joint: JointFilter, pairs: int, scans: float) -> Job:
    """One of several scans of so many pairs."""
    on_gpu, on_core = pair_operations(raster, joint), core_pair_operations(raster, joint)
    sent = 4 * len(raster.neurons) + 30 * raster.n_bins
    return Job(pairs * on_gpu, sent, scans, launches=8, cpu_operations=pairs * on_core)
