"""A multiple-testing correction from file to file, for tables of any size."""

import math
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hyptool.errors import HyptoolError, argument, choose_from, located, quoted, worded
from hyptool.files import allow_in_place, check_outputs, guarding, note_input, plan_output, replacing
from hyptool.multiple.corrections import Step
from hyptool.multiple.runs import Slice
from hyptool.multiple.scales import Scale
from hyptool.multiple.steps import Corrected, Request, correct
from hyptool.multiple.summary import Summary
from hyptool.pipelines.adjust.executors import Executor, ExecutorWorkspace, Inline, Threads
from hyptool.pipelines.adjust.job import Number, draw, request_for, summarise
from hyptool.pipelines.adjust.memory import (
    FRAME_BYTES,
    MB,
    Plan,
    default_budget,
    least_memory,
    parse_size,
    plan_for,
)
from hyptool.pipelines.adjust.p_column import other_p_note
from hyptool.pipelines.adjust.reading import Asked, BlockRows, File, Reader, runs_of, with_families
from hyptool.pipelines.adjust.spill import SpillStore, scratch_folder, uninterrupted
from hyptool.pipelines.adjust.targets import (
    SPREADSHEETS,
    STANDARD,
    check_paths,
    put_in_place,
    staging,
    targets_of,
)
from hyptool.pipelines.adjust.writing import DIGITS, Piece, Writer
from hyptool.report.plots.figure import plan_plot
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import By
from hyptool.tables.read.options import ReadOptions, Where
from hyptool.tables.write.writer import choose_format, loss_of

FilePath = str | os.PathLike[str]
FORMATS = ("csv", "tsv", "json", "parquet", "table")
FRAMED = {"parquet", ".parquet", ".pq", *SPREADSHEETS}


def correct_files(
    files: FilePath | Iterable[FilePath],
    method: str,
    *,
    output: FilePath | None,
    output_dir: FilePath | None,
    alpha: Number,
    column: str | int | None,
    sheet: str | None,
    decimal: str | None,
    by: By,
    where: Where,
    tests: Number | None,
    truth: str | int | None,
    scale: str | None,
    only_rejected: bool,
    format: str | None,
    header: bool,
    summary: FilePath | None,
    plot: FilePath | None,
    max_memory: int | str | None,
    temp_dir: FilePath | None,
    cluster: str | None,
) -> Summary:
    """Read, correct and write the tables, and return the summary. See `hyptool.adjust_files`."""
    inputs = [Path(files)] if isinstance(files, str | os.PathLike) else [Path(file) for file in files]
    if not inputs:
        raise HyptoolError("found no files. Name at least one.")
    output, output_dir, summary, plot = (_path(path) for path in (output, output_dir, summary, plot))
    request = request_for(method, alpha, scale, tests, DIGITS)
    conditions = Filter.parse(where)
    with located(argument("max_memory")):
        budget = default_budget() if max_memory is None else parse_size(max_memory)
    if format is not None and format not in FORMATS:
        raise HyptoolError(
            worded("{}: found {}. {}", argument("format"), quoted(format), choose_from(format, FORMATS))
        )
    check_paths(inputs, output)
    targets = targets_of(inputs, output, output_dir) if output or output_dir else []
    if output:
        choose_format(format, output)
    kinds = [format, *(path.suffix.lower() for path in [*inputs, output] if path)]
    for_frames = 0 if FRAMED.isdisjoint(kinds) else FRAME_BYTES

    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder(Path(temp_dir or tempfile.gettempdir()), "hyptool-"))
        drafts = stack.enter_context(staging(output_dir)) if output_dir else None
        stack.enter_context(guarding())
        for path in (*targets, output, summary):
            plan_output(path)
        plan_plot(plot)
        for path in inputs:
            note_input(str(path))  # now, since a cluster's workers may be the ones to open it
        executor = _executor(stack, cluster, budget - for_frames, folder)
        # A local cluster shares the budget with this process. Elsewhere, each worker may use all of it.
        processes = 1 + executor.workers * (cluster == "local")
        share = min(budget // processes, executor.memory_each) - for_frames
        plan = plan_for(share, executor.threads_each, by is not None, request.correction.step is Step.CLOSED)

        asked = Asked(column, by, truth, request.scale if scale else None, conditions)
        store = SpillStore(folder, 0 if executor.remote else plan.key_bytes)
        tables = Reader(asked, folder, plan, store, ReadOptions(sheet, decimal)).read_all(inputs, executor)
        blocks = [block for table in tables for block in table.blocks]
        left_out = sum(block.left_out for block in blocks)
        conditions.check_met(sum(len(block.keys) for block in blocks), left_out)
        for path, table, target in zip(inputs, tables, targets or ([output] if output else []), strict=False):
            loss = loss_of(table.layout, choose_format(format, target, table.layout), header)
            if only_rejected:
                loss = worded("rows would be lost with `only_rejected`")
            allow_in_place(target, table.layout.name if path == STANDARD else str(path), loss)
        check_outputs()
        results = stack.enter_context(ExitStack())  # they take their places together, when it closes
        summary_file = summary and results.enter_context(replacing(summary))
        plot_file = plot and results.enter_context(replacing(plot))
        request = replace(request, scale=_common_scale(tables))
        sources, corrected, workspace = _correct(tables, request, executor, plan, store)

        name = tables[0].layout.names[tables[0].columns.p]
        found = summarise(
            request, corrected, sources, workspace, name, truth is not None, str(conditions) or None, left_out
        )
        if column is None:
            others = other_p_note(tables[0].layout.names, tables[0].columns.p)
            found = replace(found, notes=(*found.notes, *others))
        if summary_file:
            from hyptool.report.serial import to_json

            summary_file.write(to_json(found).encode())
            summary_file.flush()
        if plot and plot_file:
            draw(picture := folder / f"plot{plot.suffix}", found, corrected, sources, workspace)
            plot_file.write(picture.read_bytes())
            plot_file.flush()

        workspace.discard(block.keys for source in sources for block in source.blocks)
        writer = Writer(request, format, header, only_rejected, folder)
        pieces = _pieces(tables, sources, corrected)
        written = []
        try:
            if drafts:
                written = writer.to_drafts(list(zip(tables, pieces, targets, strict=True)), drafts, executor)
            elif output:
                file = None if output == STANDARD else results.enter_context(replacing(output))
                writer.to_one(tables[0], pieces[0], output, file, workspace)
        except BrokenPipeError:
            results.close()  # the reader has seen enough, and the summary and plot are complete
            raise
        with uninterrupted(), results:
            put_in_place(written, targets)

    least = processes * (least_memory(executor.threads_each, found.listed) + for_frames)
    return found if max_memory is None or budget >= least else _with_memory_note(found, least)


def _with_memory_note(found: Summary, least: int) -> Summary:
    """For the caller only: the files are the same for any budget."""
    note = worded(
        "This job can need {:,} MB, which is more than `max_memory`. It used as little as it "
        "could, and the results are the same.",
        math.ceil(least / MB),
    )
    return replace(found, notes=(*found.notes, note))


def _path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)


def _executor(stack: ExitStack, cluster: str | None, budget: int, folder: Path) -> Executor:
    if cluster is None:
        return Threads() if budget >= least_memory(Threads.workers) else Inline()
    from hyptool.pipelines.adjust.cluster import connected

    return stack.enter_context(connected(cluster, budget // (2 * least_memory(1)) - 1, folder))


def _common_scale(tables: Sequence[File]) -> Scale:
    first = tables[0]
    for table in tables:
        if table.columns.scale.name != first.columns.scale.name:
            raise HyptoolError(
                f"{first.layout.name} holds {first.columns.scale.name} but {table.layout.name} holds "
                f"{table.columns.scale.name}. Give one family one scale."
            )
    return first.columns.scale


def _correct(
    tables: Sequence[File], request: Request, executor: Executor, plan: Plan, store: SpillStore
) -> tuple[list[BlockRows], Corrected, ExecutorWorkspace]:
    blocks, families = [block for table in tables for block in table.blocks], 1
    if tables[0].columns.by and blocks:
        blocks, families = with_families(blocks, store, plan)
    total = sum(len(block.keys) for block in blocks)
    whole, closed = total <= plan.rows_in_memory, request.correction.step is Step.CLOSED
    if closed and not whole:
        raise HyptoolError(
            worded(
                "{} needs all {:,} rows in memory, and {:,} fit. Raise `max_memory`, or use hochberg, "
                "which is nearly as powerful.",
                argument("method", request.correction.name),
                total,
                plan.rows_in_memory,
            )
        )
    rows = total if closed else plan.run_for(total)
    workspace = ExecutorWorkspace(
        executor, SpillStore(store.folder, float("inf") if whole and not executor.remote else 0)
    )
    sources = runs_of(blocks, rows)
    return sources, correct(sources, families, request, workspace, rows), workspace


def _pieces(tables: Sequence[File], sources: Sequence[BlockRows], corrected: Corrected) -> list[list[Piece]]:
    pieces = (
        (block.part, block.positions, Slice(adjusted, start, stop))
        for source, adjusted in zip(sources, corrected.adjusted, strict=True)
        for block, start, stop in source.places()
    )
    return [list(islice(pieces, len(table.blocks))) for table in tables]
