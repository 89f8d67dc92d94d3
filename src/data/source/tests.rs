use proptest::prelude::*;

use super::*;
use crate::data::fixtures::{folder, gzip, seeded, zip};

fn decoded(name: &str, bytes: &[u8], encoding: Encoding) -> Result<String, String> {
    read(&folder(&[(name, bytes)]).path().join(name), encoding).map_err(|error| format!("{error:#}"))
}

fn encoded(text: &str, encoding: Encoding) -> Vec<u8> {
    encoding_rs::Encoding::for_label(encoding.to_string().as_bytes()).unwrap().encode(text).0.into()
}

#[test]
fn bytes_are_read_in_the_encoding_given() {
    let text = "Άρθρο 1, υπ’ αριθ. 5 €";
    for encoding in [Encoding::Utf8, Encoding::Windows1253, Encoding::Iso8859_7] {
        assert_eq!(decoded("a.txt", &encoded(text, encoding), encoding).unwrap(), text);
    }
    let error = decoded("a.txt", &encoded(text, Encoding::Iso8859_7), Encoding::Utf8).unwrap_err();
    assert!(error.contains("--encoding iso-8859-7"), "{error}");
}

#[test]
fn other_formats_are_refused_as_what_they_are_under_any_name() {
    let odt = zip(&[("mimetype", "application/vnd.oasis.opendocument.text")]);
    for (bytes, what) in [
        (&b"%PDF-1.4\n%\xE2\xE3"[..], "a PDF"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", ".doc"),
        (&zip(&[("word/document.xml", "")]), ".docx"),
        (&odt, ".odt"),
        (&gzip(b"a"), "compressed"),
        (br"{\rtf1\ansi \'e1}", "RTF"),
        (b"\n<!-- saved -->\n<!DOCTYPE html>\n\xE1", "HTML"),
        (b"<p>a\nb\nc</p>\n", "HTML"),
        (b"\xEF\xBB\xBF<?xml version=\"1.0\"?><a/>", "XML"),
        (b"<act>\na\nb\nc\n<title>d</title>\ne\nf", "XML"),
    ] {
        for encoding in [Encoding::Utf8, Encoding::Windows1253] {
            let error = decoded("a.txt", bytes, encoding).unwrap_err();
            assert!(error.contains(what) && !error.contains("encoding"), "{what}: {error}");
        }
    }
    assert!(decoded("a.HTML", b"a<br>b", Encoding::Utf8).unwrap_err().contains("is HTML"));
    for text in
        ["<center>Νόμος</center>\n\n# Άρθρο 1\n\n5 m<sup>2</sup> γης", "<s>\n<pad>\n</s>\n", "<mask> νόμος", "<< α >>"]
    {
        assert_eq!(decoded("a.md", text.as_bytes(), Encoding::Utf8).unwrap(), text);
    }
}

#[test]
fn a_byte_order_mark_decides_and_utf16_needs_one() {
    let text = "\u{feff}ο νόμος";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(decoded("a.txt.gz", &gzip(&bytes), Encoding::Windows1253).unwrap(), "ο νόμος");
    }
    assert!(
        decoded("a.txt", &utf16(u16::to_le_bytes)[2..], Encoding::Windows1253).unwrap_err().contains("not plain text")
    );
}

#[test]
fn packed_files_are_read_to_their_end_and_no_further() {
    let (one, zstd) = (gzip(b"ab"), |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap());
    assert_eq!(decoded("a.gz", &one.repeat(2), Encoding::Utf8).unwrap(), "abab");
    let xz = liblzma::encode_all(&b"ab"[..], 1).unwrap();
    for (name, whole) in [("a.gz", one), ("a.zst", zstd(b"ab")), ("a.xz", xz)] {
        assert!(decoded(name, &whole[..whole.len() - 1], Encoding::Utf8).unwrap_err().contains("cut short"), "{name}");
    }
    let bomb = folder(&[("a.zst", zstd(&[b'a'; 1 << 20]).repeat(100_000))]);
    let error = io::copy(&mut bytes(&bomb.path().join("a.zst")).unwrap(), &mut io::sink()).unwrap_err();
    assert!(error.to_string().contains("expands to over 200 times"), "{error}");
}

#[test]
fn an_endless_line_is_refused() {
    let error = each_line(Path::new("a"), BufReader::new(b"\n".chain(io::repeat(b'a'))), |_, _| Ok(())).unwrap_err();
    assert_eq!(error.to_string(), "a, line 2 is over 64 MB, which is the limit");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn lines_are_the_same_with_any_ends_and_any_reads(
        lines in prop::collection::vec("[αa ]{0,3}", 0..6),
        end in prop::sample::select(&["\n", "\r\n", "\r", "\r\r\n"][..]),
        capacity in 1..9usize,
    ) {
        let (text, mut found) = (String::from_iter(lines.iter().flat_map(|line| [line, end])), Vec::new());
        each_line(Path::new("a"), BufReader::with_capacity(capacity, text.as_bytes()), |line, number| {
            found.push((line.to_owned(), number));
            Ok(())
        }).unwrap();
        prop_assert_eq!(found, Vec::from_iter(lines.into_iter().zip(1..)));
    }
}
