"""What a program meets only on Windows. These run there, from the installed wheel."""

import _winapi
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("clearwing.exe")
AWKWARD = "Zoë's 模型"
COUNT_COMPILES = """
import clearwing, clearwing.array as cp, numpy as np
x = cp.asarray(np.arange(64, dtype="f").reshape(8, 8))
assert float((x @ x).sum()) == 529536 and float(cp.sort(-x, None)[0]) == -63
print(clearwing.stats()["compiles"])
"""


def test_processes_share_a_cache_and_a_later_one_compiles_nothing(python, tmp_path):
    cache = {"CLEARWING_CACHE_DIR": str(tmp_path / AWKWARD)}
    command = [sys.executable, "-c", COUNT_COMPILES]
    rivals = [
        subprocess.Popen(command, env=os.environ | cache, stdout=subprocess.PIPE) for _ in range(2)
    ]
    counts = [rival.communicate(timeout=300)[0] for rival in rivals]
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert sum(map(int, counts)) > 0
    assert int(python("-c", COUNT_COMPILES, **cache).stdout) == 0


def test_the_cache_and_profiles_are_in_the_users_application_data(python, tmp_path):
    local, roaming = tmp_path / AWKWARD / "Local", tmp_path / AWKWARD / "Roaming"
    folders = {"LOCALAPPDATA": str(local), "APPDATA": str(roaming), "CLEARWING_CACHE_DIR": ""}
    program = """if True:
        import json
        from clearwing._command._tuning import profiles
        print(json.dumps(str(profiles.tuned_path())))"""
    result = python("-c", program, **folders)
    assert Path(json.loads(result.stdout)).parent == roaming / "clearwing" / "profiles"
    assert any(file.is_file() for file in (local / "clearwing").rglob("*"))


def test_spawned_workers_get_the_device(command, tmp_path):
    (tmp_path / f"{AWKWARD}.py").write_text("""
import multiprocessing, cupy

def total(count):
    return int(cupy.arange(count).sum())

if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(pool.map(total, [4, 5]))
""")
    assert command("run", f"{AWKWARD}.py").stdout == "[6, 10]\n"


@pytest.mark.parametrize("status", [0, 3, 0xC0000005])
def test_the_command_exits_as_its_program_does(tmp_path, status):
    (tmp_path / "leave.py").write_text(f"import _winapi; _winapi.ExitProcess({status})")
    assert subprocess.call([COMMAND, "run", tmp_path / "leave.py"], timeout=60) == status


@pytest.mark.parametrize("is_caught", [True, False])
def test_the_consoles_ctrl_c_is_the_programs_to_answer(tmp_path, interrupted, is_caught):
    (tmp_path / "wait.py").write_text(f"""
import os, signal, sys, time
try:
    os.kill(0, signal.CTRL_C_EVENT)  # to every process of this console
    time.sleep(30)
except KeyboardInterrupt:
    time.sleep(1)
    print("saved")
    if {is_caught}:
        sys.exit(5)
    raise
""")
    result = subprocess.run(
        [sys.executable, "-m", "clearwing", "run", tmp_path / "wait.py"],
        creationflags=subprocess.CREATE_NO_WINDOW,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert (result.stdout, result.returncode) == ("saved\n", 5 if is_caught else interrupted)
    assert result.stderr.count("Traceback") == (not is_caught)


def test_killing_the_command_ends_its_program(tmp_path):
    (tmp_path / "wait.py").write_text(
        "import os, time; print(os.getppid(), os.getpid(), flush=True); time.sleep(120)"
    )
    # In a virtual environment, a launcher would stand between the two, with a job of its own.
    command = [sys._base_executable, "-m", "clearwing", "run", tmp_path / "wait.py"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as parent:
        parent_id, own_id = map(int, parent.stdout.readline().split())
        assert parent_id == parent.pid
        program = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, own_id)
        parent.kill()
        assert _winapi.WaitForSingleObject(program, 20_000) == _winapi.WAIT_OBJECT_0
