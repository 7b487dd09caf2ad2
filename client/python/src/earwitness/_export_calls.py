"""Export and restore, with the files of `earwitness export`: one item a line, as JSON."""

import contextlib
import functools
import os
import tempfile
from collections.abc import AsyncGenerator, Iterable, Iterator
from pathlib import Path

import grpc
from google.protobuf import json_format

from earwitness import v1
from earwitness._admin_calls import AdminCalls
from earwitness._connection import StrPath, convert_error

_BATCH_ITEMS = 500
_BATCH_BYTES = 2 << 20


def _read(path: StrPath) -> Iterator[v1.ExportItem]:
    with Path(path).open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield json_format.Parse(line, v1.ExportItem())
            except json_format.ParseError as error:
                raise ValueError(f"line {number} is no item of an export: {error}") from None


def _batches(items: Iterable[v1.ExportItem]) -> Iterator[list[v1.ExportItem]]:
    batch: list[v1.ExportItem] = []
    size = count = 0
    for item in items:
        if batch and (len(batch) == _BATCH_ITEMS or size + item.ByteSize() > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += item.ByteSize()
        count += 1
    if not batch or not batch[-1].HasField("end") or batch[-1].end.item_count != count - 1:
        raise ValueError(f"the export is not whole: its {count} items do not match its end")
    yield batch


class ExportCalls(AdminCalls):
    async def export(self, *, speaker: str = "") -> AsyncGenerator[v1.ExportItem, None]:
        """Yields everything about the space, or about one person."""
        # The daemon would export a space that does not exist as an empty one.
        await AdminCalls.get_space(self)
        call = self.admin.Export(v1.ExportRequest(space=self.space, speaker=speaker))
        try:
            async for reply in self._messages(call):
                yield reply.item
        except grpc.RpcError as failure:
            raise convert_error(failure, self.address) from None
        finally:
            call.cancel()

    async def export_to(self, path: StrPath, *, speaker: str = "") -> None:
        """Writes an export that only this user can read. On failure, `path` is left as it was."""
        path = Path(path)
        descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                async with contextlib.aclosing(ExportCalls.export(self, speaker=speaker)) as items:
                    async for item in items:
                        line = json_format.MessageToJson(
                            item, preserving_proto_field_name=True, indent=None, ensure_ascii=False
                        )
                        file.write(line + "\n")
                file.flush()
                await self._work(lambda: os.fsync(descriptor))
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)

    async def restore(
        self, export: StrPath | Iterable[v1.ExportItem], *, include_forgotten: bool = False
    ) -> v1.RestoreResponse:
        """Brings a file or items into this space. All is checked first, and a repeat is a no-op."""
        source = export if isinstance(export, str | os.PathLike) else list(export)
        for checking in True, False:
            total = v1.RestoreResponse()
            batches = _batches(source if isinstance(source, list) else _read(source))
            while batch := await self._work(functools.partial(next, batches, None)):
                request = v1.RestoreRequest(
                    space=self.space,
                    items=batch,
                    include_forgotten=include_forgotten,
                    validate_only=checking,
                )
                reply = await self._call(self.admin.Restore, request, v1.RestoreResponse)
                total.added_count += reply.added_count
                total.repeated_count += reply.repeated_count
                total.forgotten_count += reply.forgotten_count
        return total
