"""Spilling, clusters, and runs that fail."""

import gzip
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from hypothesis import given, settings
from hypothesis import strategies as st

import hyptool
from hyptool import HyptoolError
from hyptool.multiple import ties
from hyptool.multiple.corrections import CORRECTIONS
from hyptool.pipelines.adjust import cluster
from hyptool.pipelines.adjust.memory import Plan, default_budget, parse_size

SPILLING = [name for name in CORRECTIONS if name != "hommel"]
CELLS = ["0", "1", "1", "NA", "", "0.5", "0.05", "0.025", "0.0125", "0.00625", "1e-400", "3e-400", "0.7"]
CELLS += ["0.02500000000000000001", "0.50000000000000000001", "0.001", "0.003"]


def tiny_plan(rows, block_bytes):
    plan = Plan(rows, rows, text_bytes=40, key_bytes=40, family_bytes=10**6, block_bytes=block_bytes)
    return mock.patch.object(
        import_module("hyptool.pipelines.adjust.file_job"), "plan_for", return_value=plan
    )


def scan(rows, seed=0):
    random = np.random.default_rng(seed)
    p = np.where(
        random.random(rows) < 0.3, random.choice(CELLS, rows), (random.random(rows) ** 4).astype(str)
    )
    return pl.DataFrame({"gene": random.integers(0, 40, rows), "t": random.integers(0, 2, rows), "p": p})


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def peak_of(shell, arguments, before=""):
    if sys.platform != "linux":
        pytest.skip("reads the peak from /proc")
    status = "print(open('/proc/self/status').read())"
    peak = f"import atexit, hyptool.cli; atexit.register(lambda: {status}); hyptool.cli.main()"
    result = shell(f'{before} python -c "{peak}" {arguments}')
    assert result.returncode == 0
    assert "--max-memory" not in result.stderr
    return int(result.stdout.partition("VmHWM:")[2].split()[0]) * 1024


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temp").mkdir()
    return tmp_path


@settings(max_examples=120)
@given(
    files=st.lists(
        st.lists(
            st.tuples(st.sampled_from(["a", "b", "", "a longer label"]), st.sampled_from(CELLS)), max_size=25
        ),
        min_size=1,
        max_size=3,
    ),
    method=st.sampled_from(SPILLING),
    options=st.sampled_from([{}, {"by": "g"}, {"tests": 80}, {"scale": "neglog10"}, {"only_rejected": True}]),
    rows=st.integers(2, 12),
    block_bytes=st.integers(16, 80),
    packed=st.booleans(),
)
def test_a_tiny_budget_changes_no_byte(files, method, options, rows, block_bytes, packed):
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, f"{index}.csv") for index in range(len(files))]
        for path, cells in zip(paths, files, strict=True):
            text = "".join(["g,t,p\n", *(f"{g},{len(p) % 2},{p}\n" for g, p in cells)]).encode()
            path.write_bytes(gzip.compress(text) if packed else text)
        want = hyptool.adjust_files(paths, method, output_dir=f"{name}/want", truth="t", **options)
        with tiny_plan(rows, block_bytes):
            got = hyptool.adjust_files(paths, method, output_dir=f"{name}/got", truth="t", **options)
        assert got == want
        assert contents(f"{name}/got") == contents(f"{name}/want")


def test_groups_keep_their_numbers_from_one_merge_to_the_next(folder):
    scan(2000).write_csv("in.csv")
    hyptool.adjust_files("in.csv", by="gene", output="want.csv")
    with tiny_plan(300, 500), mock.patch("hyptool.pipelines.adjust.reading.NAMES_AT_ONCE", 1):
        hyptool.adjust_files("in.csv", by="gene", output="got.csv")
    assert Path("got.csv").read_bytes() == Path("want.csv").read_bytes()


def test_stdin_stays_within_the_budget(folder, shell):
    Path("in.txt").write_text("1\n0\n0.25\n0.000001\n" * 2_000_000)
    assert peak_of(shell, "bh -o got.csv --max-memory 330MB --temp-dir temp", "cat in.txt |") < 330e6
    rows = "1,1,false\n0,0,true\n0.25,0.333333333333,false\n0.000001,2e-6,true\n"
    assert Path("got.csv").read_text().replace("2e-06", "2e-6").count(rows) == 2_000_000
    assert os.listdir("temp") == []


def test_one_near_tie_is_fetched_once_however_many_partitions_it_fills(folder):
    Path("in.txt").write_text("0.05\n" * 600)
    with tiny_plan(40, 100), mock.patch.object(ties, "_classes", wraps=ties._classes) as fetch:
        assert hyptool.adjust_files("in.txt", "none").rejected == 600
    assert fetch.call_count == 1


def test_hommel_refuses_past_memory(folder):
    scan(50).write_csv("in.csv")
    with tiny_plan(49, 100), pytest.raises(HyptoolError, match=r"hommel. needs all 50 rows.*`max_memory`"):
        hyptool.adjust_files("in.csv", "hommel", temp_dir="temp")
    assert os.listdir("temp") == []


def test_a_budget_that_cannot_be_kept_is_said_so(folder):
    scan(50).write_csv("in.csv")
    assert hyptool.adjust_files("in.csv", summary="want.json").notes == ()
    assert "can need 210 MB" in hyptool.adjust_files("in.csv", max_memory="1MB", summary="got.json").notes[0]
    assert Path("got.json").read_bytes() == Path("want.json").read_bytes()


def test_a_tight_budget_is_kept_with_one_thread(folder, shell):
    scan(1_200_000).write_csv("in.csv")
    assert peak_of(shell, "bh in.csv -o got.csv --max-memory 210MB") < 210e6


@pytest.mark.parametrize("arguments", ["in.parquet -o out.csv", "in.csv.gz -o out.parquet"])
def test_wide_rows_stay_within_the_budget(folder, shell, arguments):
    table = scan(50_000).with_row_index().with_columns(text=pl.col("index").cast(str) + "x" * 4000)
    table.write_parquet("in.parquet")
    with gzip.open("in.csv.gz", "wb", compresslevel=1) as file:
        file.write(table.write_csv().encode() if "gz" in arguments else b"")
    assert peak_of(shell, f"bh {arguments} --max-memory 340MB") < 340e6


@pytest.mark.parametrize("lossy", [{"only_rejected": True}, {"header": False}, {"format": "json"}])
def test_an_output_folder_loses_no_input(folder, lossy):
    Path("a.csv").write_text("p\n0.01\n0.9\n")
    with pytest.raises(HyptoolError, match=r"a\.csv is an input"):
        hyptool.adjust_files("a.csv", output_dir=".", **lossy)
    hyptool.adjust_files("a.csv", output_dir=".")
    assert Path("a.csv").read_text() == "p,p_adjusted,reject\n0.01,0.02,true\n0.9,0.9,false\n"


@pytest.mark.parametrize(
    ("text", "size"), [("1GB", 10**9), ("1.5 g", 15 * 10**8), ("512MiB", 2**29), (4096, 4096)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


def test_any_size_is_read_or_refused():
    accepted = []

    @given(st.text("0123456789.eE-+ kmgtibKGB", max_size=12) | st.from_regex(r"\A[0-9.]{1,4} ?[kMG]?i?B?\Z"))
    def check(text):
        with suppress(HyptoolError):
            assert parse_size(text) >= 0
            accepted.append(text)

    check()
    assert len(accepted) >= 30


@pytest.mark.parametrize(
    ("line", "limit"), [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")]
)
def test_the_default_budget_heeds_a_container(tmp_path, line, limit):
    (tmp_path / "own").write_text(f"9:cpu:/\n{line}\n")
    (tmp_path / limit).parent.mkdir()
    (tmp_path / limit).write_text("600000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert default_budget(tmp_path, tmp_path / "own") == 300_000_000


@pytest.fixture
def old_results(folder):
    scan(10).write_csv("a.csv")
    (folder / "out").mkdir()
    for name in ("a.csv", "b.csv", "s.json"):
        (folder / "out" / name).write_text("old")
    before = contents("out")
    yield
    assert contents("out") == before
    assert os.listdir("temp") == []


OPTIONS = "--output-dir out --summary out/s.json --temp-dir temp --max-memory 1MB"


@pytest.mark.parametrize(("rows", "place"), [(40_000, "out/b.csv"), (1_000_000, "--temp-dir")])
def test_a_full_disk_loses_nothing(old_results, shell, rows, place):
    Path("b.csv").write_text("0.123\n" * rows)
    result = shell(f"ulimit -f 400; hyptool bh a.csv b.csv {OPTIONS}")
    assert result.returncode == 2
    assert place in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_stdout_is_not_blamed_on_the_summary(old_results, shell):
    result = shell("hyptool bh a.csv --summary out/s.json --temp-dir temp > /dev/full")
    assert result.returncode == 2
    assert result.stderr == "hyptool: cannot write the output: No space left on device.\n"


def test_ctrl_c_cannot_part_an_output_from_its_summary(folder):
    Path("a.csv").write_text("p\n0.01\n")
    rename = Path.replace

    def interrupted(path, target):
        rename(path, target)
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with mock.patch.object(Path, "replace", interrupted), pytest.raises(KeyboardInterrupt):
        hyptool.adjust_files("a.csv", output="out.csv", summary="s.json")
    signal.signal(signal.SIGINT, before)
    assert sorted(os.listdir()) == ["a.csv", "out.csv", "s.json", "temp"]


def test_a_failed_rename_is_undone(old_results):
    scan(10).write_csv("b.csv")
    rename = Path.replace

    def failing(path, target):
        if Path(target).name == "b.csv" and path.suffix != ".old":
            raise OSError(5, "Input/output error")
        return rename(path, target)

    with mock.patch.object(Path, "replace", failing), pytest.raises(HyptoolError, match=r"b\.csv"):
        hyptool.adjust_files(["a.csv", "b.csv"], output_dir="out", summary="out/s.json", temp_dir="temp")


def writing_end(fifo, reader):
    """Waits for a process to open a FIFO. A plain open would hang if that process had failed."""
    while True:
        assert reader.poll() is None, reader.stderr.read()
        with suppress(OSError):  # no reader yet
            descriptor = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(descriptor, True)
            return descriptor
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("number", "more"),
    [
        (signal.SIGINT, ""),
        (signal.SIGHUP, ""),
        (signal.SIGTERM, "--max-memory 340MB"),
        (signal.SIGINT, "--cluster local"),
    ],
)
def test_a_signal_loses_nothing(old_results, number, more):
    os.mkfifo("b.csv")
    options = OPTIONS.removesuffix("--max-memory 1MB") if "--max-memory" in more else OPTIONS
    command = [sys.executable, "-m", "hyptool", "bh", "a.csv", "b.csv", *options.split(), *more.split()]
    with (
        subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as process,
        open(writing_end("b.csv", process), "wb") as pipe,
    ):
        pipe.write(b"0.12345678\n" * 1_500_000)
        pipe.flush()
        while not list(Path("temp").glob("*/*.rows")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, number)
        assert process.stderr.read() == b""
    assert process.returncode == 128 + number


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with mock.patch.dict(os.environ), cluster.local_cluster(2, tmp_path_factory.mktemp("dask")) as started:
        yield started


def test_the_local_cluster_is_on_loopback_with_no_dashboard(workers):
    processes = [psutil.Process(), *psutil.Process().children()]
    sockets = [link for each in processes for link in each.net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
    with closing(HTTPConnection("127.0.0.1", workers.scheduler.http_server.port)) as page:
        page.request("GET", "/status")
        assert page.getresponse().status == 404


@pytest.mark.parametrize(
    ("names", "method"), [(["a.csv"], "hommel"), (["a.csv", "b.csv.gz", "c.parquet"], "holm")]
)
def test_a_cluster_gives_the_same_bytes(folder, workers, names, method):
    scan(900, 1).write_csv("a.csv")
    Path("b.csv.gz").write_bytes(gzip.compress(scan(900, 2).write_csv().encode()))
    scan(900, 3).write_parquet("c.parquet")
    want = hyptool.adjust_files(names, method, by="gene", truth="t", output_dir="want")
    with tiny_plan(1000, 1 << 21):
        got = hyptool.adjust_files(
            names,
            method,
            by="gene",
            truth="t",
            output_dir="got",
            cluster=workers.scheduler_address,
            temp_dir="temp",
        )
    assert (got, contents("got"), os.listdir("temp")) == (want, contents("want"), [])


def test_workers_need_this_version_and_the_temporary_folder(folder, workers, monkeypatch):
    with (
        pytest.raises(HyptoolError, match="shared `temp_dir`"),
        cluster.connected(workers.scheduler_address, 0, folder / "absent"),
    ):
        pass
    monkeypatch.setattr(cluster, "__version__", "0.0")
    with (
        pytest.raises(HyptoolError, match=r"install hyptool 0\.0"),
        cluster.connected(workers.scheduler_address, 0, folder),
    ):
        pass


def test_a_workers_own_limit_bounds_the_plan(folder):
    scan(50).write_csv("in.csv")
    module = import_module("hyptool.pipelines.adjust.file_job")
    options = {
        "n_workers": 1,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(memory_limit=4 * 10**9, **options) as small,
        mock.patch.object(module, "plan_for", wraps=module.plan_for) as planned,
    ):
        hyptool.adjust_files("in.csv", cluster=small.scheduler_address, max_memory="1TB")
    assert planned.call_args.args[0] <= 2 * 10**9


def test_dask_is_needed_only_for_a_cluster(folder, shell):
    Path("a.csv").write_text("p\n0.01\n")
    script = "import sys, hyptool.cli; sys.modules.update(dask=None, distributed=None); hyptool.cli.main()"
    assert shell(f'python -c "{script}" bh a.csv --max-memory 1MB').returncode == 0
    result = shell(f'python -c "{script}" bh a.csv --cluster local')
    assert (result.returncode, result.stdout) == (2, "")
    assert "the extra `cluster`" in result.stderr


def test_a_worker_reports_bad_input(folder, workers):
    Path("a.csv").write_text("p\n0.1\noops\n")
    with pytest.raises(HyptoolError, match=r"a\.csv, line 3.*oops"):
        hyptool.adjust_files("a.csv", cluster=workers.scheduler_address)


@pytest.mark.parametrize("step", ["_scan", "_draft"])
def test_a_worker_killed_in_mid_run_changes_no_byte(folder, workers, step):
    class DieOnce(WorkerPlugin):
        """Kills the first worker to finish the step, before it can report."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and key.startswith(step) and not marker.exists():
                marker.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)

    marker, names = folder / "killed", ["a.csv", "b.csv"]
    for seed, name in enumerate(names):
        scan(2000, seed).write_csv(name)
    hyptool.adjust_files(names, output_dir="want")
    with Client(workers, set_as_default=False) as client, tiny_plan(700, 8000):
        client.wait_for_workers(2)
        client.register_plugin(DieOnce(), name="die")
        hyptool.adjust_files(names, output_dir="got", cluster=workers.scheduler_address, temp_dir="temp")
    assert int(marker.read_text()) != os.getpid()
    assert (contents("got"), os.listdir("temp")) == (contents("want"), [])


def test_no_scheduler_is_a_clear_error(folder, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    Path("a.csv").write_text("0.1")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # reserved, and never listening
        with pytest.raises(HyptoolError, match="cluster: found no scheduler"):
            hyptool.adjust_files("a.csv", cluster=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
