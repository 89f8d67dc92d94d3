use proptest::prelude::*;

use super::*;
use crate::data::fixtures::{folder, gzip, seeded};

fn read(name: &str, bytes: impl AsRef<[u8]>, encoding: Encoding) -> Result<Vectors, String> {
    Vectors::read(&folder(&[(name, bytes)]).path().join(name), encoding).map_err(|error| format!("{error:#}"))
}

fn binary(header: &str, rows: &[(&[u8], [f32; 2])], end: &str) -> Vec<u8> {
    let row = |(word, values): &(&[u8], [f32; 2])| {
        [word, &b" "[..], values.map(f32::to_le_bytes).as_flattened(), end.as_bytes()].concat()
    };
    header.bytes().chain(rows.iter().flat_map(row)).collect()
}

const ROWS: [(&[u8], [f32; 2]); 2] = [("Άρθρο".as_bytes(), [0.5, -1.0]), (b"7", [1e-5, 2.0])];

#[test]
fn every_tool_s_file_gives_the_same_vectors() {
    let expected =
        Vectors { words: vec!["Άρθρο".into(), "7".into()], width: 2, values: vec![0.5, -1.0, 1e-5, 2.0] };
    let text = "2 2\nΆρθρο 0.5 -1.0\n7 1e-05 2\n";
    let files: [(&str, Vec<u8>); 11] = [
        ("a.txt", text.into()),
        ("text.bin", text.replace('\n', " \r\n").into()),
        ("a.vec", text.replace('\n', "\r").into()),
        ("a.tsv", text.replace(' ', "\t").replace('\n', "\n\n").into()),
        ("glove.txt", text[4..].trim_end().into()),
        ("a.vec.gz", gzip(text.as_bytes())),
        ("a.txt", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("gensim.bin", binary("2 2\n", &ROWS, "")),
        ("c.bin", binary("2 2\n", &ROWS, "\n")),
        ("binary.txt", binary("2 2\n", &ROWS, "\n")),
        ("a.bin.gz", gzip(&binary("2 2\n", &ROWS, ""))),
    ];
    for (name, bytes) in files {
        assert_eq!(read(name, bytes, Encoding::Utf8).as_ref(), Ok(&expected), "{name}");
    }
    let older = binary("2 2\n", &[(b"\xA2\xF1\xE8\xF1\xEF", ROWS[0].1), ROWS[1]], "\n");
    assert_eq!(read("a.bin", &older, Encoding::Windows1253), Ok(expected));
    assert!(read("a.bin", &older, Encoding::Utf8).unwrap_err().contains("--encoding windows-1253"));
    let spaced = read("a.txt", "α\u{a0}β 1\n. . . 2\n", Encoding::Utf8).unwrap();
    assert_eq!(spaced.words, ["α\u{a0}β", ". . ."]);
}

#[test]
fn a_fault_is_named_with_its_place() {
    let whole = binary("2 2\n", &ROWS, "");
    let cases: [(&str, Vec<u8>, &str); 18] = [
        ("a.txt", "".into(), "a.txt holds no word vectors"),
        ("a.txt", "3 1\nα 1\nβ 2\n".into(), "a.txt is cut short: it has 2 of its 3 words"),
        ("a.txt", "1 1\nα 1\nβ 2\n".into(), "a.txt, line 3 is past the 1 words"),
        ("a.txt", "1 2\nα 1\n".into(), "a.txt, line 2: `α` has 1 numbers where 2 are expected"),
        ("a.txt", "α 1 2\nβ 1 2 3\n".into(), "a.txt, line 2: `β` has 3 numbers where 2"),
        ("a.txt", "α 1 nan\n".into(), "a.txt, line 1: `nan` is not a finite number"),
        ("a.txt", "α 1e39\n".into(), "`1e39` is not a finite number"),
        ("a.txt", "α 0,5\n".into(), "`0,5` is not a finite number"),
        ("a.txt", "α\nβ\n".into(), "a vector has 0 numbers"),
        ("a.txt", "1 5000\n".into(), "a vector has 5000 numbers; it must have from 1 to 4096"),
        ("a.bin", binary("99999999999 2\n", &ROWS, ""), "a.bin, line 1: 99999999999 words are over"),
        ("a.bin", binary("9000000 4000\n", &ROWS, ""), "are over the limit of 1073741824 numbers"),
        ("a.bin", whole[..whole.len() - 1].into(), "a.bin is cut short: it ends in word 2 of 2"),
        ("a.bin", binary("1 2\n", &ROWS, ""), "a.bin goes on past the 1 words"),
        ("a.bin", binary("2 1\n", &ROWS, "\n"), "a.bin is damaged: word 2 is not where"),
        ("a.bin", binary("1 2\n", &[(b"x", [0.0, f32::NAN])], ""), "a.bin, word 1: `x` has NaN"),
        ("a.bin", b"\xBA\x16\x4F\x2F\x0C".into(), "fastText"),
        ("a.model", b"\x80\x04\x95".into(), "save_word2vec_format"),
    ];
    for (name, bytes, message) in cases {
        let error = read(name, bytes, Encoding::Utf8).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_start_is_checked_without_the_rest() {
    let text = format!("900 2\n{}", "και 1 2\n".repeat(100));
    let files = folder(&[("a.txt", text.into_bytes()), ("a.bin", binary("900 2\n", &[ROWS[0]; 100], ""))]);
    for path in ["a.txt", "a.bin"].map(|name| files.path().join(name)) {
        assert_eq!(Vectors::check_start(&path, Encoding::Utf8).unwrap(), 2);

        assert!(Vectors::read(&path, Encoding::Utf8).unwrap_err().to_string().contains("cut short"));
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn what_is_written_is_read_back_exactly(
        width in 2..5usize,
        words in prop::collection::vec("[α-ω0-9.]{1,4}", 1..5),
        numbers in prop::collection::vec(any::<f32>(), 16),
    ) {
        let vectors = Vectors { values: numbers[..words.len() * width].into(), words, width };
        let folder = tempfile::tempdir().unwrap();
        for path in ["a.txt", "a.bin"].map(|name| folder.path().join(name)) {
            vectors.write(&path, VectorFormat::named_by(&path)).unwrap();
            prop_assert_eq!(&Vectors::read(&path, Encoding::Utf8).unwrap(), &vectors);
        }
    }
}
