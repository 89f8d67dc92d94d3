//! `nomolab vectors`.

use crate::lab::Lab;

/// The words and values of a file in word2vec's text form.
fn read(lab: &Lab, name: &str) -> Vec<(String, Vec<f32>)> {
    let row = |line: &str| {
        line.split_once(' ').map(|(word, rest)| (word.into(), rest.split(' ').map(|it| it.parse().unwrap()).collect()))
    };
    String::from_utf8(lab.read(name)).unwrap().lines().skip(1).filter_map(row).collect()
}

#[test]
fn a_seed_gives_the_same_vectors_in_either_form_on_any_machine() {
    let lab = Lab::new();
    let result = lab.json("vectors corpus.txt --width 20 --out 'νέα λόγια/a.bin'");
    assert_eq!(lab.list("νέα λόγια"), ["a.bin"]);

    let mut other = lab.command("vectors corpus.txt --width 20 --out b.txt");
    assert!(other.env("RAYON_NUM_THREADS", "3").env("NOMOLAB_CPU", "portable").output().unwrap().status.success());
    let vectors = read(&lab, "b.txt");
    assert_eq!((&result["words"], &result["width"]), (&vectors.len().into(), &20.into()));
    assert!(vectors[..10].iter().any(|row| row.0 == "τησ"), "{vectors:?}");
    let rows =
        vectors.iter().map(|(word, values)| [word.as_bytes(), b" ", bytemuck::cast_slice(values), b"\n"].concat());
    assert!(
        lab.read("νέα λόγια/a.bin")
            == [format!("{} 20\n", vectors.len()).into_bytes()].into_iter().chain(rows).collect::<Vec<_>>().concat()
    );
    lab.json("vectors corpus.txt --width 20 --seed 2 --out c.txt");
    assert_ne!(read(&lab, "c.txt"), vectors);
}

#[test]
fn dev_and_test_files_are_held_out() {
    let lab = Lab::new();
    lab.write("acts/train.jsonl", "{\"text\": \"Ο νόμος, ο ΝΟΜΟΣ\", \"label\": \"φόροι\"}");
    lab.write("acts/test.jsonl", "{\"text\": \"κρυφό κρυφό\", \"label\": \"φόροι\"}");
    let (_, notes) = lab.run("vectors acts --min-count 2 --subsample 0 --method skip-gram --out a.vec", 0);
    assert!(notes.contains("acts/test.jsonl is held out"), "{notes}");
    assert_eq!(Vec::from_iter(read(&lab, "a.vec").into_iter().map(|row| row.0)), ["ο", "νομοσ"]);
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
