from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, final, overload, type_check_only

from typing_extensions import NotRequired

__all__ = [
    "Error",
    "Model",
    "UsageError",
    "__version__",
    "cite",
    "command",
    "distill",
    "load",
    "pretrain",
    "resume",
    "set_program",
    "text",
    "train",
]
__version__: str

_Path: TypeAlias = str | PathLike[str]
# Paths, texts or records, or those of each split.
_Data: TypeAlias = _Path | Iterable[object] | Mapping[str, Iterable[object]]
_Setting: TypeAlias = _Data | float | None
_Encoding: TypeAlias = Literal["utf-8", "windows-1253", "iso-8859-7"]
# A dict for a file of prose, and a list for a folder or a table.
_DictOrList: TypeAlias = Any
_Part: TypeAlias = Literal["article"] | None

class Error(Exception):
    # Where only some files could not be read: the answers for the others.
    results: list[Any]

class UsageError(Error): ...

@type_check_only
class Token(TypedDict):
    id: int
    text: str
    start: int
    end: int

@type_check_only
class Tokens(TypedDict):
    tokens: list[Token]

@type_check_only
class Candidate(TypedDict):
    text: str
    spelling: str
    score: float
    id: int

@type_check_only
class FilledMask(TypedDict):
    candidates: list[Candidate]

@type_check_only
class Joint(TypedDict):
    fillers: list[str]
    text: str
    score: float

@type_check_only
class Filling(TypedDict):
    masks: list[FilledMask]
    joint: NotRequired[list[Joint]]
    text: str

@type_check_only
class Document(TypedDict):
    document: str
    id: NotRequired[str]
    article: NotRequired[str]

@type_check_only
class Text(Document):
    text: str

@type_check_only
class Reference(TypedDict):
    kind: str
    number: str | None
    year: int | None
    gazette: str | None
    id: str | None
    name: str
    article: str | None
    paragraph: str | None
    case: str | None

@type_check_only
class Citation(Reference):
    text: str
    start: int
    end: int

@type_check_only
class Cited(Document):
    citations: list[Citation]

@type_check_only
class Entity(TypedDict):
    label: str
    text: str
    start: int
    end: int
    score: float
    reference: NotRequired[Reference]

@type_check_only
class Tagged(Text):
    entities: list[Entity]

@type_check_only
class Topic(TypedDict):
    label: str
    score: float

@type_check_only
class Evidence(TypedDict):
    word: str
    weight: float

@type_check_only
class Classified(Document):
    levels: dict[str, list[Topic]]
    characters: int
    characters_read: int
    explanation: NotRequired[list[Evidence]]

@type_check_only
class Summary(TypedDict):
    run: str
    status: Literal["running", "paused", "stopped", "finished", "failed", "dead"]
    step: int
    model: str
    tokens_per_second: float | None
    # None until the first evaluation.
    dev: Any

@final
class Model:
    @property
    def name(self) -> str: ...
    def tokenize(self, text: str) -> Tokens: ...
    def fill(self, text: str, *, top: int = 5) -> Filling: ...
    @overload
    def tag(self, documents: str, *, encoding: _Encoding = "utf-8") -> Tagged: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, documents: PathLike[str], *, encoding: _Encoding = "utf-8") -> _DictOrList: ...
    @overload
    def tag(self, documents: Iterable[_Path], *, encoding: _Encoding = "utf-8") -> list[Tagged]: ...
    @overload
    def classify(  # type: ignore[overload-overlap]
        self, documents: str, *, top: int = 5, by: None = None, explain: bool = False, encoding: _Encoding = "utf-8"
    ) -> Classified: ...
    @overload
    def classify(
        self,
        documents: PathLike[str],
        *,
        top: int = 5,
        by: _Part = None,
        explain: bool = False,
        encoding: _Encoding = "utf-8",
    ) -> _DictOrList: ...
    @overload
    def classify(
        self,
        documents: Iterable[_Path],
        *,
        top: int = 5,
        by: _Part = None,
        explain: bool = False,
        encoding: _Encoding = "utf-8",
    ) -> list[Classified]: ...
    def evaluate(
        self, data: _Path, *, split: Literal["train", "dev", "test"] | None = None, encoding: _Encoding = "utf-8"
    ) -> dict[str, Any]: ...

def load(
    model: _Path | None = None,
    *,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    precision: Literal["auto", "f32", "bf16", "fp16", "int8"] = "auto",
    sessions: _Path | None = None,
) -> Model: ...
@overload
def text(files: _Path, *, by: _Part = None, encoding: _Encoding = "utf-8") -> _DictOrList: ...
@overload
def text(files: Iterable[_Path], *, by: _Part = None, encoding: _Encoding = "utf-8") -> list[Text]: ...
@overload
def cite(documents: str, *, encoding: _Encoding = "utf-8") -> Cited: ...  # type: ignore[overload-overlap]
@overload
def cite(documents: PathLike[str], *, encoding: _Encoding = "utf-8") -> _DictOrList: ...
@overload
def cite(documents: Iterable[_Path], *, encoding: _Encoding = "utf-8") -> list[Cited]: ...
def pretrain(corpus: _Data, **settings: _Setting) -> Summary: ...
def train(task: Literal["ner", "topics"], data: _Data, **settings: _Setting) -> Summary: ...
def distill(corpus: _Data, *, teacher: _Path, data: _Data | None = None, **settings: _Setting) -> Summary: ...
def resume(run: _Path, **changes: _Setting) -> Summary: ...
def command(words: Sequence[str]) -> int: ...
def set_program(interpreter: str, script: str) -> None: ...
