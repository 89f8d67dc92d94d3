import re
from collections.abc import Iterator
from typing import Any

from transformers import TokenClassificationPipeline, pipeline  # type: ignore

WORD = re.compile(
    r"(?:^|(?<=[.:;] )|(?<=«))\d{1,3}\.(?!\d)"  # a list's number
    r"|(?:\w{1,5}\.){2,}(?!\w)|\b(?:[^\W\d]{1,2}\.|\w{1,6}\.(?=\s[\dα-ωά-ώa-z]|,))(?!\w)"  # abbreviations
    r"|\w+(?:[-/.?΄’']\w+|,\d+)*[΄’']?|\S"
)


class Tagging(TokenClassificationPipeline):  # type: ignore
    def postprocess(self, windows: list[dict[str, Any]], **_: object) -> list[dict[str, float]]:
        """Each word's probability of each tag: that of its first token, in the window that shows most around it."""
        text = windows[0]["sentence"]
        best: dict[int, tuple[Any, ...]] = {}
        for window in windows:
            rows = window["logits"][0].double().softmax(-1).tolist()
            firsts: dict[int, int] = {}
            for place, (start, end) in list(enumerate(window["offset_mapping"][0].tolist()))[1:-1]:
                firsts.setdefault(text.count(" ", 0, max(start + 1, end)), place)
            for word, place in firsts.items():
                best[word] = max(best.get(word, ()), (min(place, len(rows) - place), rows[place]))
        tags = self.model.config.id2label
        chances = {word: {tags[tag]: chance for tag, chance in enumerate(row)} for word, (_, row) in best.items()}
        return [chances.get(word, {"O": 1.0}) for word in range(text.count(" ") + 1)]


def likely_spans(words: list[dict[str, float]]) -> Iterator[tuple[str, int, int]]:
    """The entities whose probability, among all ways to cut the words into entities and others, is over one half."""
    spans = [(first, first + 1, "O", word["O"]) for first, word in enumerate(words)]
    for first, word in enumerate(words):
        for kind in (tag[2:] for tag in word if tag.startswith("B-")):
            end, weight = first + 1, word["B-" + kind]
            while weight > 1e-12:
                spans.append((first, end, kind, weight))
                weight *= words[end].get("I-" + kind, 0) if end < len(words) else 0
                end += 1
    before, after = [1.0] + [0.0] * len(words), [0.0] * len(words) + [1.0]
    for first, end, _, weight in sorted(spans):
        before[end] += before[first] * weight
    for first, end, _, weight in sorted(spans, reverse=True):
        after[first] += weight * after[end]
    for first, end, kind, weight in sorted(spans):
        if kind != "O" and before[first] * weight * after[end] > after[0] / 2:
            yield kind, first, end


pipe = pipeline("token-classification", model="MODEL", aggregation_strategy="first", stride=32, pipeline_class=Tagging)


def shown(words: list[str]) -> str:
    """A sentence that is all in capitals gets the cases that the tokenizer knows best, if the model learnt it so."""

    def cost(form: str) -> tuple[int, int]:
        ids = pipe.tokenizer.encode(form, add_special_tokens=False)
        return len(ids), sum(ids)

    if " ".join(words).isupper() and pipe.model.config.nomolab.get("recases"):
        words = [min(word, word.lower(), word[0] + word.lower()[1:], key=cost) for word in words]
    return " ".join(words)


def entities(text: str) -> Iterator[tuple[str, int, int]]:
    """The type, start and end of each entity that is more likely right than wrong."""
    sentences: list[list[re.Match[str]]] = [[]]
    for word in WORD.finditer(text):
        sentences[-1].append(word)
        if word[0] == "." or re.match(r"[:;] [«\dΑ-ΩΆ-Ώ]", text[word.start() : word.end() + 2]):
            sentences.append([])
    for words in filter(None, sentences):
        for kind, first, end in likely_spans(pipe(shown([word[0] for word in words]))):
            yield kind, words[first].start(), words[end - 1].end()
