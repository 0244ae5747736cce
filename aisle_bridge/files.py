"""Reads the YAML files that users write into pydantic models, and reports each mistake with its file and line."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.yaml_tabs import TabScanner

CONFIG_DIR = Path(__file__).parent / "config"
MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # counted with aliases expanded

type Location = Sequence[str | int]


class Config(BaseModel):
    """A section of a user's file: immutable, finite, and with no unknown keys."""

    # Defaults are validated so that a default of 0 is 0.0, as it is when a recording's copy of the file is read back.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, validate_default=True
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        errors = [
            InitErrorDetails(
                type=PydanticCustomError("unknown_key", "unknown key; {hint}", {"hint": suggest(key, known)}),
                loc=(str(key),),
                input=key,
            )
            for key in data
            if key not in known
        ]
        if errors:
            raise ValidationError.from_exception_data(cls.__name__, errors)
        return data


@dataclass(frozen=True)
class Problem:
    """One mistake in a file. `line` counts from 1."""

    file: str
    line: int
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.code}: {self.message}"


class FileError(AisleError):
    """Every mistake that was found in a file."""

    code = "BAD_FILE"

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: (problem.file, problem.line))
        super().__init__("\n".join(map(str, self.problems)))


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.max_depth = TabScanner, MAX_DEPTH
    return yaml


def parse_yaml_value(text: str) -> Any:
    """A value typed on the command line. Raises ValueError."""
    try:
        return _yaml().load(text)
    except YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or str(error)) from None


class YamlFile:
    """A parsed YAML 1.2 (or JSON) file that remembers the line of each value."""

    def __init__(self, path: Path) -> None:
        self.path = path
        yaml = _yaml()
        try:
            with path.open("rb") as stream:
                raw = stream.read(MAX_BYTES + 1)
            if len(raw) > MAX_BYTES:
                raise self._unreadable(1, f"the file is over the limit of {MAX_BYTES >> 20} MiB")
            self._root: Node | None = yaml.compose(raw)
            if self._root is None:
                raise self._unreadable(1, "the file is empty")
            self._refuse_alias_bomb(self._root)
            self.data: Any = yaml.constructor.construct_document(self._root)
        except OSError as error:
            raise self._unreadable(1, error.strerror or str(error)) from None
        except ReaderError as error:
            line = raw.count(b"\n", 0, error.position) + 1
            if error.encoding == "unicode" and b"\0" not in raw:
                raise self._unreadable(line, f"it holds the control character U+{error.character:04X}") from None
            raise self._unreadable(line, "the file is not UTF-8 text; save it as UTF-8") from None
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            cause = ", ".join(filter(None, (error.context, error.problem)))
            cause += "; the file holds a no-break space, which YAML reads as a letter" * ("\xa0".encode() in raw)
            raise self._unreadable(mark.line + 1 if mark else 1, cause) from None
        except (YAMLError, ValueError) as error:
            raise self._unreadable(1, " ".join(str(error).split())) from None

    def parse[T](self, kind: type[T]) -> T:
        """The whole file as `kind`. Raises FileError."""
        try:
            return TypeAdapter(kind).validate_python(self.data)
        except ValidationError as error:
            raise FileError(self.problems(error)) from None

    def problems(self, error: ValidationError, at: Location = ()) -> Iterator[Problem]:
        """Turns pydantic's errors about the value at the location `at` into problems with line numbers."""
        for found in error.errors():
            where = (*at, *(part for part in found["loc"] if part != "[key]"))
            cause = found["msg"].removeprefix("Value error, ")
            if found["type"] != "unknown_key" and isinstance(found["input"], str | int | float | None):
                cause += f" (got {found['input']!r})"
            yield self.problem(where, "INVALID_VALUE", f"{'.'.join(map(str, where)) or 'top level'}: {cause}")

    def problem(self, at: Location, code: str, message: str) -> Problem:
        """A problem on the line of the deepest part of `at` that the file has."""
        node, line = self._root, 0
        for part in at:
            if isinstance(node, MappingNode):
                for key, value in node.value:
                    if key.value == str(part):
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, SequenceNode) and isinstance(part, int) and part < len(node.value):
                node = node.value[part]
                line = node.start_mark.line
        return Problem(str(self.path), line + 1, code, message)

    def _refuse_alias_bomb(self, root: Node) -> None:
        pending, values = [(root, 1)], 1
        while pending:
            node, depth = pending.pop()
            if isinstance(node, MappingNode | SequenceNode):
                children = node.value if isinstance(node, SequenceNode) else [n for pair in node.value for n in pair]
                values += len(children)
                if values > MAX_VALUES or depth > MAX_DEPTH:
                    limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
                    raise self._unreadable(node.start_mark.line + 1, f"the file holds more than {limits}")
                pending.extend((child, depth + 1) for child in children)
            else:  # JSON escapes a character beyond U+FFFF as two halves, which YAML's scanner leaves apart
                node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")

    def _unreadable(self, line: int, cause: str) -> FileError:
        return FileError([Problem(str(self.path), line, "UNREADABLE", cause)])
