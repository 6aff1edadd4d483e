"""Reads a very wide table a block of rows at a time, since a cell takes far more memory as text
than as a number. Each block goes through the same reader as a whole file does."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import IO

from msgspec import structs

from emma.errors import BadInput, Problem
from emma.formats import limits, native
from emma.formats.archives import File, chunks_of_only_file
from emma.formats.header import Hints
from emma.formats.json_forms import is_json
from emma.formats.reader import is_parquet, read_file, with_plain_names
from emma.formats.table import Table, numbered

BLOCK_CELLS = 1_000_000
BLOCK_BYTES = 8_000_000


def read_blocks(file: IO[bytes], hints: Hints) -> Iterator[Table]:
    """Yield a file's rows in blocks, or nothing if its form cannot be cut between rows."""
    budget = limits.unpacking_budget(file.seek(0, io.SEEK_END))
    file.seek(0)
    start = file.read(100)
    file.seek(0)
    if is_parquet(start):
        yield from _parquet_blocks(file, budget, hints)
        return
    chunks = chunks_of_only_file(file, budget)
    first = next(chunks, b"")
    is_utf_16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_text = b"\n" in first and b"\0" not in first and not is_utf_16
    if is_text and not is_json(first.decode("utf-8-sig", "replace")):
        yield from _text_blocks(chain([first], chunks), budget, hints)


def _parquet_blocks(file: IO[bytes], budget: int, hints: Hints) -> Iterator[Table]:
    start = 0
    for frame in native.each_frame("Parquet", file.read(), budget, hints.keeps_lists, BLOCK_CELLS):
        block = numbered(native.as_text(frame))
        yield with_plain_names(replace(block, lines=block.lines + start))
        start += len(block)


def _text_blocks(chunks: Iterator[bytes], budget: int, hints: Hints) -> Iterator[Table]:
    """Yield delimited text as tables, repeating the header and anything above it for each block."""
    heading, lines_before, rows = b"", 0, 0
    for block in _whole_lines(chunks):
        shift = lines_before - heading.count(b"\n")
        try:
            table = read_file(File("", heading + block, budget), hints)
        except BadInput as error:
            raise type(error)(_moved(error.problems, shift)) from None
        if not lines_before:
            heading = b"".join(block.splitlines(keepends=True)[: table.lines[0] - 1])
        lines_before, rows = lines_before + block.count(b"\n"), rows + len(table)
        limits.check_shape(rows, len(table.columns))
        yield replace(table, lines=table.lines + shift, problems=_moved(table.problems, shift))


def _moved(problems: tuple[Problem, ...], lines: int) -> tuple[Problem, ...]:
    return tuple(structs.replace(each, line=each.line and each.line + lines) for each in problems)


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Join chunks into blocks that end at a line end outside quotes.

    The last block is at least a chunk long, so that it has some rows.
    """
    block, quotes = bytearray(), 0
    for chunk, following in pairwise(chain(chunks, [b""])):
        lines, end, rest = chunk.rpartition(b"\n")
        block += lines + end
        quotes += lines.count(b'"')
        if end and quotes % 2 == 0 and len(block) >= BLOCK_BYTES and len(following) == len(chunk):
            yield bytes(block)
            block.clear()
        block += rest
        quotes += rest.count(b'"')
    yield bytes(block)
