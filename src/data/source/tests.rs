use proptest::prelude::*;

use super::*;
use crate::data::fixtures::{folder, gzip, seeded};

fn decoded(name: &str, bytes: &[u8], encoding: Encoding) -> Result<String, String> {
    read(&folder(&[(name, bytes)]).path().join(name), encoding).map_err(|error| format!("{error:#}"))
}

fn encoded(text: &str, encoding: Encoding) -> Vec<u8> {
    encoding_rs::Encoding::for_label(encoding.to_string().as_bytes()).unwrap().encode(text).0.into()
}

#[test]
fn the_wrong_encoding_is_refused_and_the_right_one_named() {
    let encodings = [Encoding::Utf8, Encoding::Windows1253, Encoding::Iso8859_7];
    for text in [
        "Άρθρο 1",
        "το ΆΡΘΡΟ",
        "υπ’ αριθ.",
        "κατ’αρχήν",
        "ΥΠ’ ΑΡΙΘΜ. 5",
        "(ΦΕΚ Α’ 87)",
        "ποσό 5 €",
        "ΙΣΤ’",
        "[Άλλο]",
        "2. Άνω του",
        "«Άϋλοι»",
        "d’ Affaires",
        "ΝΟΜΟΣ ΥΠ’ΑΡΙΘ. 5",
        "(Α’\u{a0}139)",
        "της ’Ενωσης",
        "ο ‘νόμος",
    ] {
        for (saved, given) in encodings.into_iter().flat_map(|saved| encodings.map(|given| (saved, given))) {
            match decoded("a.txt", &encoded(text, saved), given) {
                Ok(read) => assert_eq!((&*read, saved), (text, given)),
                Err(error) => {
                    assert!(saved != given && error.contains(&format!("--encoding {saved}")), "{text}: {error}")
                }
            }
        }
    }
    for (text, saved, given) in [
        ("νό\u{b5}ος", Encoding::Windows1253, Encoding::Iso8859_7),
        ("α 1 2", Encoding::Utf8, Encoding::Iso8859_7),
        ("waterline □", Encoding::Utf8, Encoding::Windows1253),
    ] {
        assert!(decoded("a.txt", &encoded(text, saved), given).unwrap_err().contains(&format!("--encoding {saved}")));
    }
    let joined = [Encoding::Windows1253, Encoding::Iso8859_7].map(|saved| encoded("Άρθρο\n", saved)).concat();
    assert!(encodings.iter().all(|&given| decoded("a.txt", &joined, given).is_err()));
    for (text, encoding) in [
        ("σύμβαση ’περί’", Encoding::Iso8859_7),
        ("Άρθρο 1: ’τακ", Encoding::Iso8859_7),
        ("στοιχεία Ν΄Ξ΄Ο΄Π΄", Encoding::Iso8859_7),
        ("ΑΓΟΡΆ", Encoding::Windows1253),
        ("καιΆυλα ¤, Άρθρο 2", Encoding::Windows1253),
        ("νόμος\0", Encoding::Utf8),
    ] {
        assert_eq!(decoded("a.txt", &encoded(text, encoding), encoding).unwrap(), text);
    }
    let late = encoded(&format!("{}Άρθρο", "νόμος\n".repeat(20_000)), Encoding::Iso8859_7);
    assert!(decoded("a.txt", &late, Encoding::Windows1253).unwrap_err().contains("line 20001 would be garbled"));
}

#[test]
fn a_byte_order_mark_decides_and_utf16_needs_one() {
    let text = "\u{feff}ο νόμος";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
    for bytes in [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(decoded("a.txt.gz", &gzip(&bytes), Encoding::Windows1253).unwrap(), "ο νόμος");
    }
    assert!(
        decoded("a.txt", &utf16(u16::to_le_bytes)[2..], Encoding::Windows1253).unwrap_err().contains("UTF-16 without")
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
        end in prop::sample::select(&["\n", "\r\n", "\r"][..]),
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
