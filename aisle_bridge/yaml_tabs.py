"""YAML allows a tab wherever a space separates, but for indentation. ruamel.yaml refuses most of those tabs."""

import re
from typing import Any

from ruamel.yaml.scanner import Scanner, ScannerError

_LINE_END = "\0\r\n"


class TabScanner(Scanner):
    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            self.reader.forward(self._blanks())
            indents = not self._line_so_far().strip(" \t\ufeff") and self.reader.peek() not in f"#{_LINE_END}"
            if indents:
                raise ScannerError(None, None, "a tab cannot indent a line; use spaces", self.reader.get_mark())
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: Any, start_mark: Any) -> Any:
        blanks = self.reader.prefix(self._blanks())
        if "\t" in blanks:
            self.reader.forward(len(blanks))
            if self.reader.peek() not in _LINE_END:
                return [blanks]
        return super().scan_plain_spaces(indent, start_mark)

    def scan_block_scalar_indicators(self, start_mark: Any) -> Any:
        """The library wants a space or a line break after `|` or `>`. A tab there has no other meaning."""
        reader = self.reader
        if found := re.compile(r"[-+0-9]*[ \t]+").match(reader.buffer, reader.pointer):
            spaced = found[0].replace("\t", " ")
            reader.buffer = reader.buffer[: found.start()] + spaced + reader.buffer[found.end() :]
        return super().scan_block_scalar_indicators(start_mark)

    def _blanks(self) -> int:
        length = 0
        while self.reader.peek(length) in " \t":
            length += 1
        return length

    def _line_so_far(self) -> str:
        return str(self.reader.buffer[max(self.reader.pointer - self.reader.column, 0) : self.reader.pointer])
