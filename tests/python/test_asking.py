"""The module answers as the command does."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import TEXTS, command, topics

import nomolab

LAW = "Άρθρο 1\nΚατά το άρθρο 5 του ν. 4412/2016 (Α΄ 147).\n\nΆρθρο 2\nΙσχύει το άρθρο 914 ΑΚ.\n"


def test_the_starter_fills_and_tokenizes():
    starter, prompt = nomolab.load(), "Με απόφαση του <mask> Οικονομικών"
    assert [starter.fill(prompt, top=3)] == command("fill", prompt, "--top", 3)
    assert starter.fill(prompt)["text"] == "Με απόφαση του Υπουργού Οικονομικών"
    assert [starter.tokenize("😀 του ν. 4412/2016")] == command("tokenize", "😀 του ν. 4412/2016")


def test_a_str_is_a_text_and_a_path_is_a_file(capsys):
    Path("law.txt").write_text(LAW)
    assert [nomolab.cite(Path("law.txt"))] == command("cite", "law.txt")
    assert [it["article"] for it in nomolab.cite(LAW)["citations"]] == ["5", "914"]
    assert nomolab.cite("law.txt")["citations"] == []
    assert "pathlib.Path" in capsys.readouterr().err
    assert [it["document"] for it in nomolab.cite(it for it in ["", Path("law.txt"), LAW])] == ["0", "law.txt", "2"]
    assert nomolab.cite([]) == []
    assert nomolab.text("law.txt") == {"document": "law.txt", "text": LAW}
    assert nomolab.text("law.txt", by="article") == command("text", "law.txt", "--by", "article")


def test_a_table_gives_a_list_even_of_one_row():
    Path("rows.csv").write_bytes("id,text\nα,ν. 4412/2016\n".encode("windows-1253"))
    found = nomolab.cite(Path("rows.csv"), encoding="windows-1253")
    assert found == command("cite", "rows.csv", "--encoding", "windows-1253")
    assert found[0]["id"] == "α"


def test_one_bad_file_costs_the_others_nothing():
    Path("bad.txt").write_bytes(b"\xe1\xe2 \xe3")
    with pytest.raises(nomolab.Error, match=r"bad\.txt") as raised:
        nomolab.cite([Path("bad.txt"), LAW])
    assert raised.value.results == [nomolab.cite(["", LAW])[1]]


def test_tags_are_the_command_s_from_any_thread(tagger):
    model, text = nomolab.load("tagger"), "\n".join(TEXTS[:20])
    Path("some.txt").write_text(text)
    [wanted] = command("tag", "some.txt", "--model", "tagger")
    assert wanted["entities"] and model.tag(Path("some.txt")) == wanted
    with ThreadPoolExecutor(4) as pool:
        assert all(found["entities"] == wanted["entities"] for found in pool.map(model.tag, [text] * 8))
    assert all(text[it["start"] : it["end"]] == it["text"] for it in wanted["entities"])


def test_topics_are_the_command_s():
    run = nomolab.train("topics", topics("train"), method="svm")
    Path("law.txt").write_text(LAW)
    found = nomolab.load(run["model"]).classify(Path("law.txt"), top=2, by="article", explain=True)
    assert found == command("classify", "law.txt", "--model", run["run"], "--top", 2, "--by", "article", "--explain")
    assert len(found) == 2


def test_errors_have_the_command_s_messages():
    for ask, words in [
        (lambda: nomolab.load("./none"), ["fill", "<mask>", "--model", "./none"]),
        (lambda: nomolab.load().fill("no gap"), ["fill", "no gap"]),
        (lambda: nomolab.text("none.pdf"), ["text", "none.pdf"]),
    ]:
        with pytest.raises(nomolab.Error) as raised:
            ask()
        assert f"error: {raised.value}\n".replace(f"{Path.cwd()}/", "") == command(*words, status=1)
    with pytest.raises(nomolab.UsageError, match="auto, cpu, cuda"):
        nomolab.load(device="gpu")
    for wrong, words in [(["a", float("nan")], "document 1 is nan"), ({"text": "a"}, "column"), (5, "not iterable")]:
        with pytest.raises(TypeError, match=words):
            nomolab.cite(wrong)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_has_threads_of_its_own():
    wanted = nomolab.cite([LAW, LAW])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(nomolab.cite, [[LAW, LAW]]).get(60) == wanted


def test_a_model_reaches_another_process_as_a_pickle(tagger, monkeypatch, tmp_path):
    model = nomolab.load("tagger", precision="f32")
    wanted = model.tag(LAW)
    monkeypatch.chdir(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.tag, [LAW]).get(60) == wanted
