import importlib.util
import shutil

import pytest

from tests.command_line import FAST, HEADER, LOOP, check, csv_rows, vecladder, write_ladder

HAS_GPU = bool(importlib.util.find_spec("cupy") and shutil.which("nvidia-smi"))
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs CuPy and an NVIDIA GPU")


@pytest.mark.skipif(HAS_GPU, reason="this machine has a GPU")
def test_without_a_gpu_the_option_says_what_is_missing(tmp_path):
    done = vecladder("run", "cost", "--device", "cuda", "--out", tmp_path)
    assert done.returncode == 2
    assert "--device cuda" in done.stderr and "GPU" in done.stderr
    assert not list(tmp_path.iterdir())


@needs_gpu
@pytest.mark.parametrize(
    "kernel", ["e_step", "m_step", "fit", "cost", "batch_update", "pairwise_distances"]
)
def test_full_numpy_runs_unchanged_on_the_device(kernel):
    status, ladder = check(kernel, "--device", "cuda", "--sizes", "1,7,20")
    assert status == 0
    assert ladder["verdicts"]["cuda"] == ladder["verdicts"]["cuda_with_transfers"] == "agree"


@needs_gpu
def test_a_users_file_is_timed_with_and_without_transfers(tmp_path):
    file = write_ladder(tmp_path, HEADER, LOOP, FAST)
    done = vecladder(
        "run", file, "--device", "cuda", "--quick", "--sizes", "1e5", "--out", tmp_path
    )
    rows = csv_rows(tmp_path)
    assert done.returncode == 0
    assert int(rows["cuda", 100_000]["device_bytes"]) == pytest.approx(800_000, abs=1024)
    assert int(rows["cuda_with_transfers", 100_000]["device_bytes"]) >= 1_600_000


@needs_gpu
def test_work_in_place_is_copied_back(shared):
    status, ladder = check(shared / "cases/in_place_returns_none.py", "--device", "cuda")
    assert (status, ladder["verdicts"]["cuda_with_transfers"]) == (0, "agree")


@needs_gpu
def test_a_wrong_result_on_the_device_disagrees(tmp_path):
    differs = "def fast(x):\n    return 2 * x + (not isinstance(x, np.ndarray))"
    status, ladder = check(write_ladder(tmp_path, HEADER, LOOP, differs), "--device", "cuda")
    assert (status, ladder["verdicts"]["fast"], ladder["verdicts"]["cuda"]) == (
        1,
        "agree",
        "disagree",
    )


@needs_gpu
def test_code_that_cannot_run_there_is_skipped_with_the_reason(tmp_path):
    host_only = "def fast(x):\n    return 2 * np.asarray(x)"
    status, ladder = check(write_ladder(tmp_path, HEADER, LOOP, host_only), "--device", "cuda")
    assert (status, list(ladder["verdicts"])) == (0, ["loop", "fast"])
    assert any("not run on the GPU" in note and "TypeError" in note for note in ladder["notes"])
