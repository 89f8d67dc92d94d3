//! `nomolab vectors`.

use nomolab::data::vectors::Vectors;
use nomolab::settings::Encoding;

use crate::lab::Lab;

#[test]
fn a_seed_gives_the_same_vectors_in_either_form_on_any_machine() {
    let lab = Lab::new();
    let result = lab.json("vectors corpus.txt --width 20 --out 'νέα λόγια/a.bin'");
    let read = |name| Vectors::read(&lab.path(name), Encoding::Utf8).unwrap();
    let vectors = read("νέα λόγια/a.bin");
    assert_eq!((&result["words"], &result["width"]), (&vectors.words.len().into(), &20.into()));
    assert!(vectors.words[..10].contains(&"τησ".into()), "{:?}", vectors.words);
    assert_eq!(lab.list("νέα λόγια"), ["a.bin"]);

    let mut other = lab.command("vectors corpus.txt --width 20 --out b.txt");
    assert!(other.env("RAYON_NUM_THREADS", "3").env("NOMOLAB_CPU", "portable").output().unwrap().status.success());
    assert!(str::from_utf8(&lab.read("b.txt")).is_ok() && read("b.txt") == vectors);
    lab.json("vectors corpus.txt --width 20 --seed 2 --out c.bin");
    assert_ne!(read("c.bin").values, vectors.values);
}

#[test]
fn dev_and_test_files_are_held_out() {
    let lab = Lab::new();
    lab.write("acts/train.jsonl", "{\"text\": \"Ο νόμος, ο ΝΟΜΟΣ\", \"label\": \"φόροι\"}");
    lab.write("acts/test.jsonl", "{\"text\": \"κρυφό κρυφό\", \"label\": \"φόροι\"}");
    let (_, notes) = lab.run("vectors acts --min-count 2 --subsample 0 --method skip-gram --out a.vec", 0);
    assert!(notes.contains("acts/test.jsonl is held out"), "{notes}");
    assert_eq!(Vectors::read(&lab.path("a.vec"), Encoding::Utf8).unwrap().words, ["ο", "νομοσ"]);
}

#[test]
fn nothing_is_written_over_or_left_behind_by_a_refusal() {
    let lab = Lab::new();
    lab.write("out/a.bin", "mine");
    lab.write("blank.txt", " … ");
    lab.refuses("vectors corpus.txt --out out/a.bin", 1, "out/a.bin exists");
    lab.refuses("vectors corpus.txt --out out/b.bin.gz", 2, "must name a plain file");
    lab.refuses("vectors corpus.txt --out out/b.bin --width 0", 2, "--width");
    lab.refuses("vectors corpus.txt --out out/b.bin --subsample 1e3", 2, "--subsample is 1000");
    lab.refuses("vectors corpus.txt --out out/b.bin --lr nan", 2, "--lr is NaN");
    lab.refuses("vectors corpus.txt --out out/b.bin --min-count 99999", 1, "a lower --min-count");
    lab.refuses("vectors blank.txt --out out/b.bin", 1, "blank.txt holds no text");
    assert_eq!((lab.list("out"), lab.read("out/a.bin")), (vec!["a.bin".into()], b"mine".into()));
}
