import pytest

from tests.vecladder.worker.interrupting import HANG, all_ended, press_ctrl_c, run_until_it_hangs


@pytest.mark.parametrize(
    ("command", "status"), [("vecladder gate HEAD", 130), ("vecladder history", 130), ("pytest", 2)]
)
def test_ctrl_c_leaves_no_process_and_no_temporary_file(project, tmp_path, command, status):
    project.write("toy/core.py", HANG.format(name="double", folder=str(tmp_path)))
    project.edit("ladders/double.py", '"loop", "fast"', '"fast", "loop"')
    project.commit()
    (temporary := tmp_path / "a temporary folder too long for a socket").mkdir()
    with run_until_it_hangs(
        [project.python, "-m", *command.split()],
        tmp_path,
        cwd=project.root,
        env=project.variables | {"TMPDIR": str(temporary)},
    ) as run:
        press_ctrl_c(run)
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == status and b"Traceback" not in errors, errors
    assert all_ended(tmp_path / "pids")
    assert not list(temporary.iterdir())
