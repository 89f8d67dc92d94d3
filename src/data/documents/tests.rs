use std::io::Write;

use super::*;

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<RawDocument, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    prose(&folder.path().join(name), &Columns::default(), Encoding::Utf8).map_err(|error| format!("{error:#}"))
}

/// An A4 PDF in Courier, whose letters are 6 points wide. Each page is given as its content stream.
fn pdf(pages: &[Vec<u8>], stream_keys: &str, trailer: &str) -> Vec<u8> {
    let kids = (0..pages.len()).map(|page| format!("{} 0 R", 4 + 2 * page)).join(" ");
    let mut objects = vec![
        b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()).into(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >>".to_vec(),
    ];
    for content in pages {
        let keys = "/Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>";
        objects.push(format!("<< {keys} /Contents {} 0 R >>", objects.len() + 2).into());
        objects.push(
            [format!("<< /Length {} {stream_keys} >>\nstream\n", content.len()).as_bytes(), content, b"\nendstream"]
                .concat(),
        );
    }
    let (mut file, mut table) =
        (b"%PDF-1.4\n".to_vec(), format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1));
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), object, b"\nendobj\n"].concat());
    }
    let end = format!(
        "{table}trailer\n<< /Size {} /Root 1 0 R {trailer} >>\nstartxref\n{}\n%%EOF",
        objects.len() + 1,
        file.len()
    );
    [file, end.into()].concat()
}

/// Lines at their distances from the left and the top, in the code page of the Gazette's old fonts.
fn page(lines: &[(u32, u32, &str)]) -> Vec<u8> {
    let line = |&(x, y, text): &(u32, u32, &str)| {
        let codes = encoding_rs::WINDOWS_1253.encode(text).0.iter().map(|code| format!("{code:02x}")).join("");
        format!("BT /F 10 Tf {x} {} Td <{codes}> Tj ET", 842 - y)
    };
    lines.iter().map(line).join("\n").into()
}

const PICTURE: &[u8] = b"q 500 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q";

#[test]
fn two_columns_in_old_fonts_are_read_in_order_without_heads_or_broken_words() {
    // Drawn row by row, across both columns.
    let first = page(&[
        (50, 50, "17  ΕΦΗΜΕΡΙΣ ΤΗΣ ΚΥΒΕΡΝΗΣΕΩΣ (ΤΕΥΧΟΣ ΠΡΩΤΟ)"),
        (140, 120, "Άρθρο 1"),
        (310, 120, "μείου μέσα σε τριάντα ημέρες από αυτήν."),
        (40, 132, "Η αίτηση κατατίθεται στην αρμόδια υπηρε-"),
        (400, 132, "Άρθρο 2"),
        (40, 144, "σία και εξετάζεται από τη διοίκηση του Τα-"),
        (310, 144, "Η ισχύς του παρόντος αρχίζει από τη δημο-"),
    ]);
    let second = page(&[(50, 120, "σίευσή του, εκτός αν ορίζεται αλλιώς σε αυτό."), (290, 800, "- 18 -")]);
    let document = read("a.PDF", pdf(&[first, second, PICTURE.into()], "", "")).unwrap();
    let articles = document.by_article();
    assert_eq!(
        Vec::from_iter(articles.iter().map(|article| &*article.text)),
        [
            "Άρθρο 1\n\nΗ αίτηση κατατίθεται στην αρμόδια υπηρεσία και εξετάζεται από τη διοίκηση του Ταμείου μέσα σε τριάντα ημέρες από αυτήν.",
            "Άρθρο 2\n\nΗ ισχύς του παρόντος αρχίζει από τη δημοσίευσή του, εκτός αν ορίζεται αλλιώς σε αυτό."
        ]
    );
    assert!(document.text.starts_with("Άρθρο 1"));
    assert_eq!(
        ["δημο", "σίευσή"].map(|part| articles[1].page_at(articles[1].text.find(part).unwrap())),
        [Some(1), Some(2)]
    );
    assert_eq!(document.unread_pages, [3]);
}

#[test]
fn a_head_is_what_most_pages_repeat_but_not_an_article_s_heading() {
    let pages = |first: &str| {
        let page = |number| page(&[(50, 50, &format!("{first} {number}")), (50, 200, "Το κείμενο της σελίδας.")]);
        read("a.pdf", pdf(&Vec::from_iter((1..5).map(page)), "", "")).unwrap().text
    };
    assert!(!pages("Σχέδιο νόμου, σελίδα").contains("Σχέδιο") && pages("Άρθρο").matches("Άρθρο").count() == 4);
}

#[test]
fn scans_and_locked_damaged_or_overgrown_files_are_refused_as_that() {
    let (text, key) = ([page(&[(50, 200, "Κείμενο")])], "ab".repeat(32));
    let locked = format!("/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>");
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    (0..65).for_each(|_| packer.write_all(&vec![b' '; 1 << 20]).unwrap());
    for (name, bytes, message) in [
        ("a.pdf", pdf(&[PICTURE.into()], "", ""), "is a scan"),
        ("a.pdf", pdf(&text, "", &locked), "is an encrypted PDF"),
        ("a.pdf", b"%PDF-1.7 and no more".to_vec(), "is a damaged PDF"),
        ("a.pdf", pdf(&vec![Vec::new(); 10_001], "", ""), "has 10001 pages, and the limit is 10000"),
        ("a.pdf", pdf(&vec![packer.finish().unwrap(); 8], "/Filter /FlateDecode", ""), "unpacks to over 512 MB"),
        ("a.docx", b"PK\x03\x04word/".to_vec(), "is a damaged Word file"),
        ("a.docx", b"\xD0\xCF\x11\xE0".to_vec(), "is an encrypted Word file"),
    ] {
        let error = read(name, bytes).unwrap_err();
        assert!(error.contains(&format!("{name} {message}")), "{error}");
    }
}

#[test]
fn a_word_file_gives_its_text_with_changes_accepted_and_then_its_notes() {
    let body = "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Α &amp; </w:t></w:r><w:del><w:r><w:delText>παλιό</w:delText></w:r></w:del>\
                <w:ins><w:r><w:t>νέ</w:t></w:r></w:ins><w:r><w:t>ο</w:t><w:tab/><w:instrText>PAGE</w:instrText></w:r><w:r><w:t/></w:r> <w:r><w:t>&#945;</w:t></w:r></w:p>\
                <w:p/><w:tbl><w:tc><w:p><w:r><w:t>κελί</w:t></w:r></w:p></w:tc></w:tbl>";
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("word/document.xml", body),
        (
            "word/footnotes.xml",
            "<w:p><w:t>ΑΠ 1/2020</w:t><w:r><w:vertAlign w:val=\"superscript\"/><w:t>4</w:t></w:r><w:t> 5</w:t></w:p>",
        ),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        write!(archive, "<w:document>{content}</w:document>").unwrap();
    }
    assert_eq!(
        read("a.docx", archive.finish().unwrap().into_inner()).unwrap().text,
        "Α & νέο\tα\n\nκελί\n\nΑΠ 1/2020⁴ 5"
    );
}

#[test]
fn html_gives_what_a_browser_shows_in_the_encoding_that_it_declares() {
    let page = "<!DOCTYPE html><meta charset=\"windows-1253\"><title>Τίτλος</title><script>if (a<b) x('<p>')</script>\
                <h1>Άρθρο\n  1</h1><p>Ο <b>νό</b>μος &laquo;&alpha;&raquo;<br>ισχύει<!-- όχι --><td>1<sup>3</sup><td>2<div hidden><div>α</div>β</div>";
    for bytes in [page.as_bytes(), &encoding_rs::WINDOWS_1253.encode(page).0] {
        assert_eq!(read("a.txt", bytes).unwrap().text, "Άρθρο 1\n\nΟ νόμος «α»\nισχύει\n\n1³\n\n2");
    }
}

#[test]
fn a_page_is_read_again_in_another_encoding() {
    let folder = crate::data::fixtures::folder(&[("a.html", b"<p>\xB6</p>")]);
    let text = |encoding| extracted_once(&folder.path().join("a.html"), std::time::UNIX_EPOCH, encoding).unwrap();
    assert_eq!([Encoding::Windows1253, Encoding::Iso8859_7].map(text), ["¶", "Ά"]);
}
