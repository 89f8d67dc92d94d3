"""A run from Python is an ordinary run."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from conftest import ASSETS, TEXTS, TINY, command, topics

import nomolab


def weights(run):
    return Path(run["model"], "model.safetensors").read_bytes()


def status(name):
    return next(run["status"] for run in command("runs")[0]["runs"] if run["run"] == name)


def test_records_in_memory_train_the_model_that_their_files_do(tagger):
    flags = ["--model", "masked", "--epochs", 4, "--lr", 1e-2, "--decoding", "viterbi"]
    [by_command] = command("train", "ner", ASSETS / "sample-ner", *flags)
    assert weights(tagger) == weights(by_command)
    assert command("attach", "tagger") == [tagger]
    assert nomolab.load("tagger").evaluate(ASSETS / "sample-ner")["micro"] == tagger["dev"]["micro"]


def test_a_call_is_safe_to_repeat_and_a_run_can_be_extended(capsys):
    settings = {"name": "again", "resume": True, "steps": 4, **TINY}
    first = nomolab.pretrain(TEXTS, **settings)
    assert "step 4/4" in capsys.readouterr().err
    assert nomolab.pretrain(TEXTS, **settings) == first
    with pytest.raises(nomolab.Error, match="data"):
        nomolab.pretrain(TEXTS[1:], **settings)
    assert nomolab.resume("again", steps=6)["step"] == 6
    for fixed in [{"lr": 0.1}, {"name": "other"}, {"config": "thesis"}]:
        with pytest.raises(nomolab.UsageError, match="a run keeps"):
            nomolab.resume("again", **fixed)


def test_resume_takes_up_a_paused_run():
    nomolab.pretrain(TEXTS, name="held", detach=True, steps=10**6, **TINY)
    try:
        command("pause", "held")
        nomolab.resume("held", detach=True)
        deadline = time.monotonic() + 60
        while status("held") != "running":
            assert time.monotonic() < deadline
    finally:
        command("stop", "held")


def test_dev_may_be_in_memory_and_a_student_learns_from_texts(tagger):
    run = nomolab.train("topics", topics("train"), dev=topics("dev"), method="svm", label_column=["volume", "chapter"])
    assert list(run["dev"]["levels"]) == ["volume", "chapter"]
    assert run["dev"]["levels"]["volume"]["micro"]["support"] == len(topics("dev"))
    assert nomolab.distill(TEXTS, teacher="tagger", model="masked", steps=2)["status"] == "finished"


def test_ctrl_c_saves_the_run_and_other_threads_go_on(masked):
    def interrupt():
        journal = Path("sessions/long/events.jsonl")
        while not (journal.exists() and '\n{"step"' in journal.read_text()):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        nomolab.pretrain(TEXTS, name="long", steps=10**6, **TINY)
    assert status("long") == "stopped"
    assert list(Path("sessions/long/checkpoints").iterdir())


def test_ctrl_c_leaves_a_model_fit_to_answer(tagger):
    model = nomolab.load("tagger")
    wanted = model.tag(TEXTS[0])
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.tag(TEXTS * 1000)
    assert model.tag(TEXTS[0]) == wanted


def test_a_background_run_is_the_wheel_s_own_process(masked):
    Path("nomolab.py").write_text("raise SystemExit('not the package')")
    try:
        nomolab.pretrain(TEXTS, name="detached", detach=True, steps=20, **TINY)
    finally:
        Path("nomolab.py").unlink()
    assert weights(command("attach", "detached")[0]) == weights(masked)


def test_wrong_settings_are_refused_in_the_command_s_words():
    with pytest.raises(nomolab.UsageError) as raised:
        nomolab.train("ner", ASSETS / "sample-ner", mask_rate=0.2)
    assert f"error: {raised.value}\n" == command("train", "ner", ASSETS / "sample-ner", "--mask-rate", 0.2, status=2)
    for data, settings, words in [
        (TEXTS, {"epocs": 2}, "epocs"),
        (TEXTS, {"lr": "fast"}, "fast"),
        ([], {}, "empty"),
        (TEXTS, {"resume": True}, "name"),
    ]:
        with pytest.raises(nomolab.UsageError, match=words):
            nomolab.pretrain(data, **settings)
    with pytest.raises(nomolab.Error, match=r"none\.txt"):
        nomolab.pretrain([str(ASSETS / "terms.txt"), "none.txt"])
    for data in [{"../train": TEXTS}, {"train": "corpus.txt"}, {"text": TEXTS, "id": TEXTS}]:
        with pytest.raises(nomolab.Error, match="no split"):
            nomolab.pretrain(data)


def test_a_missing_value_matters_only_in_a_column_that_is_read():
    rows = [row | {"note": float("nan"), "date": object()} for row in topics("train")]
    assert weights(nomolab.train("topics", rows, method="svm")) == weights(
        nomolab.train("topics", topics("train"), method="svm")
    )
    rows[2]["volume"] = float("nan")
    with pytest.raises(nomolab.Error, match="line 3"):
        nomolab.train("topics", rows, method="svm")
