"""The two jobs of one question about a table: the command on the file, and the function on a data frame."""

import json
from dataclasses import replace
from shlex import quote

from benchmarks.harness import Job
from benchmarks.jobs.design import in_python, script


def command_and_function(function, name, source, prepare, module, peers, spec=None, **options):
    """Each of the `peers` is an expression in a `module` of peers, on the Polars LazyFrame `rows`.

    A peer that gives a table has it written beside the command, and only computed beside the function.
    """
    flags = " ".join(
        f"--{key}" if value is True else f"--{key} {quote(str(value))}" for key, value in options.items()
    )
    start = f"echo {quote(json.dumps(spec))} | hyptool {function} -" if spec else f"hyptool {function}"
    scan = f"import tables; rows = tables.scan({source!r})"
    scripts = {peer: script(module, f"{scan}; tables.deliver({code})") for peer, code in peers.items()}
    yield Job(f"{function} {name}", f"{start} {source} {flags} -o out.csv", scripts, prepare)

    setup = f"{scan}; frame = rows.collect(); rows = frame.lazy()"
    ours = f"hyptool.{function}({f'{spec}, ' if spec else ''}frame, **{options})"
    jobs = [
        in_python(f"hyptool.{function} {name}", ours, module, code, setup, peer)
        for peer, code in peers.items()
    ]
    yield replace(
        jobs[0], peers={peer: job.peers[peer] for job in jobs for peer in job.peers}, prepare=prepare
    )
