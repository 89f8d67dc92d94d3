use proptest::prelude::*;

use super::*;
use crate::data::fixtures::{folder, gzip, packed_parquet, parquet, seeded, xlsx};
use crate::greek::letters::tidy;

fn read(files: &[(&str, impl AsRef<[u8]>)]) -> Result<TopicSet> {
    TopicSet::read(folder(files).path(), &Columns::default(), Encoding::Utf8, 1)
}

/// Each training document as `text=label/label`.
fn train(set: &TopicSet) -> Vec<String> {
    set.data[Split::Train].iter().map(|it| format!("{}={}", it.text, it.path.join("/"))).collect()
}

fn paths(labels: &Labels) -> Vec<String> {
    labels.paths().iter().map(|path| path.join("/")).collect()
}

#[test]
fn what_would_change_the_labels_or_splits_unseen_is_refused() {
    let row = |more: &str| format!("{{\"text\": \"α\", \"volume\": \"Τ\", \"chapter\": \"Κ\"{more}}}\n");
    for (name, content, words) in [
        ("a.jsonl", (row("") + &row(", \"subject\": \"Θ\"")).into(), "a level that the first record lacks"),
        ("a.jsonl", row(", \"split\": \"δοκιμή\"").into(), "write train, dev or test"),
        ("a.xlsx", xlsx(&[("Φύλλο", "text|label\nα|#N/A")]), "has no \"label\""),
    ] {
        let message = format!("{:#}", read(&[(name, content)]).unwrap_err());
        assert!(message.contains(words), "{message}");
    }
    let set = read(&[("train.xlsx", xlsx(&[("Νέο", "text|label\nα|Α"), ("_παλιό", "text|label\nα|Β")]))]).unwrap();
    assert!(train(&set) == ["α=Α"] && set.data.notes[0].contains("hidden"));
}

#[test]
fn spacing_and_unicode_form_move_no_document_to_another_split() {
    let rows = |word: &str| (0..20).map(|number| format!("{word} {number},Α\n")).collect::<String>();
    let copies = [rows("ο νόμος"), rows("ο\u{a0} νο\u{301}μ\u{ad}ος")].concat();
    let set = read(&[("a.csv", format!("text,label\n{copies}"))]).unwrap();
    for examples in Split::ALL.map(|split| &set.data[split]) {
        let numbers = BTreeSet::from_iter(examples.iter().map(|example| example.text.rsplit(' ').next()));
        assert!(!numbers.is_empty() && 2 * numbers.len() == examples.len());
    }
}

#[test]
fn every_format_gives_the_same_documents() {
    let lines = "{\"text\": \"α, β\", \"label\": \"ΦΟΡΟΙ ΓΗΣ\"}\n{\"text\": \"γ\", \"label\": 7}\n";
    let list = format!("[{}]", lines.trim().replace('\n', ","));
    let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let files: Vec<(&str, Vec<u8>)> = vec![
        ("train.jsonl", lines.into()),
        ("train.JSONL", lines.replace('\n', "\r\r").replace("text", "Text").into()),
        ("train.jsonl.gz", gzip(lines.as_bytes())),
        ("train.jsonl.zst", zstd::encode_all(lines.as_bytes(), 1).unwrap()),
        ("train.jsonl.xz", liblzma::encode_all(lines.as_bytes(), 1).unwrap()),
        ("train.jsonl", list.replace("α, β", " α, β ").into()),
        ("train.json", lines.into()),
        ("train.json", list.clone().into()),
        ("train.json", format!("{{\"version\": 1, \"data\": {list}}}").into()),
        ("train.json", r#"{"text": {"0": "α, β", "1": "γ"}, "label": {"0": ["ΦΟΡΟΙ ΓΗΣ"], "1": 7.0}}"#.into()),
        ("train.csv", "text,label\n\"α, β\",ΦΟΡΟΙ ΓΗΣ\nγ,7".into()),
        (
            "train.csv",
            "sep=;\r\n\"Νόμοι\" 2024;;\r\n;;\r\n; LABEL ;Text\r\n0;ΦΟΡΟΙ\u{a0} ΓΗΣ ;α, β\r\n;;\r\n1;7;γ\r\n".into(),
        ),
        ("train.csv", "Κείμενο|ΚΑΤΗΓΟΡΙΑ\rα, β|ΦΟΡΟΙ ΓΗΣ\rΚείμενο|ΚΑΤΗΓΟΡΙΑ\rγ|7\r".into()),
        ("train.tsv", utf16("text\tlabel\r\nα, β\tΦΟΡΟΙ ΓΗΣ\r\nγ\t7\r\n")),
        ("train.xlsx", xlsx(&[("Σημειώσεις", "α"), ("Φύλλο1", "Νόμοι\n\n|Text|Label\n|α, β|ΦΟΡΟΙ ΓΗΣ\n\n|γ|7")])),
        ("train.parquet", parquet(&[("α, β", 1), ("γ", 0)], &["7", "ΦΟΡΟΙ ΓΗΣ"])),
        ("train.parquet.gz", gzip(&parquet(&[("α, β", 1), ("γ", 0)], &["7", "ΦΟΡΟΙ ΓΗΣ"]))),
    ];
    for (index, (name, content)) in files.into_iter().enumerate() {
        let stray = [".DS_Store", "~$train.xlsx", "__MACOSX/train.csv", "train.csv~"].map(|name| (name, vec![0]));
        let set = read(&[&stray[..], &[(name, content)]].concat()).unwrap_or_else(|error| panic!("{index}: {error:#}"));
        assert_eq!(train(&set), ["α, β=ΦΟΡΟΙ ΓΗΣ", "γ=7"], "{index}");
    }
}

#[test]
fn a_list_in_a_cell_is_one_label_or_refused() {
    let with = |cell: &str| {
        read(&[("train.tsv", format!("text\tlabel\nα\t{cell}\n")), ("dev.csv", "text,label\nβ,Α\nγ,Β".into())])
    };
    for cell in [
        "['Α', 'Γ']",
        r#"["Α","Β"]"#,
        "{'Α', 'Β'}",
        "['Α' 'Β']",
        "('Α', 'Β')",
        "[1, 2]",
        "[Α, Β]",
        "Α; Β",
        "Α|Β",
        "Α, Β",
    ] {
        let error = format!("{:#}", with(cell).unwrap_err());
        assert!(error.contains("train.tsv, line 2") && error.contains(cell) && error.contains("one label"), "{error}");
    }
    for (cell, label) in [
        ("['Α']", "Α"),
        (r#"["\u0391"]"#, "Α"),
        ("{'Α'}", "Α"),
        (r"('Α\xa0Γ',)", "Α Γ"),
        ("[3]", "3"),
        ("[ΚΕΝΟ]", "[ΚΕΝΟ]"),
        ("(α) Φόροι, τέλη (β)", "(α) Φόροι, τέλη (β)"),
        ("Α; Γ", "Α; Γ"),
    ] {
        assert_eq!(train(&with(cell).unwrap()), [format!("α={label}")]);
    }
    assert!(with("[]").unwrap_err().to_string().contains("has no \"label\""));
}

#[test]
fn labels_that_differ_only_in_case_are_named() {
    let check = |one: &str, other: &str| {
        let set = read(&[("train.csv", format!("text,label\nα,{one}\nβ,{other}"))]).unwrap();
        set.labels.check_case(&set.data[Split::Train]).map_err(|error| error.to_string())
    };
    for (one, other) in [("Φόροι γης", "ΦΟΡΟΙ ΓΗΣ"), ("tax", "Tax"), ("Μαΐου", "ΜΑΪΟΥ"), ("ΔΉΜΟΙ", "δήμοι")]
    {
        let error = check(one, other).unwrap_err();
        assert!([one, other, "line 2", "line 3"].iter().all(|part| error.contains(part)), "{error}");
    }
    assert_eq!(check("νόμος", "νομός"), Ok(()));
}

#[test]
fn rejected_records_are_not_gold() {
    let rows = "text,label,answer\nα,Α,reject\nβ,Β,accept\nγ,,ignore\n";
    let set = read(&[("train.csv", rows)]).unwrap();
    assert!(train(&set) == ["β=Β"] && set.data.notes[0].ends_with("cancelled: 2"), "{:?}", set.data.notes);
}

#[test]
fn a_record_of_nulls_is_an_empty_row() {
    let rows = "{\"text\": null, \"label\": null}\n{\"text\": \"α\", \"label\": \"β\"}";
    assert_eq!(train(&read(&[("train.jsonl", rows)]).unwrap()).len(), 1);
}

#[test]
fn parquet_is_read_in_each_compression() {
    let documents = |compression: &str| {
        let file = packed_parquet(&[("α", 1), ("β", 0)], &["γ", "δ"], compression.parse().unwrap());
        train(&read(&[("train.parquet", file)]).unwrap())
    };
    for compression in ["snappy", "gzip(6)", "zstd(1)", "brotli(1)", "lz4", "lz4_raw"] {
        assert_eq!(documents(compression), documents("uncompressed"), "{compression}");
    }
}

#[test]
fn cells_keep_their_line_breaks_and_quotes() {
    let set = read(&[("train.csv", "label,text\r\nα,\"ένα\r\n\"\"δύο\"\"\"\r\n\r\nβ,'=1+1\r\n")]).unwrap();
    assert_eq!(train(&set), ["ένα\n\"δύο\"=α", "=1+1=β"]);
    assert_eq!(set.data[Split::Train][1].origin.number(), 5);
    let set = read(&[("train.tsv", "text\tlabel\n\"Περί\" φόρων\tα\n")]).unwrap();
    assert_eq!(train(&set), ["\"Περί\" φόρων=α"]);
}

#[test]
fn faults_are_named_with_their_place() {
    let wide = format!("text,label{}x", ",".repeat(2000));
    let deep = format!("{{\"text\": {}", "[".repeat(100_000));
    let many = format!("{{\"text\": \"\\\"\", \"ids\": [{}", "0,".repeat(2_100_000));
    for (name, content, expected) in [
        ("a.csv", "label,text\nα,\"ένα\nβ,δύο\n", "a.csv, line 2 has a cell that opens with a quote"),
        ("a.csv", "text,label,,\nένα, δύο,α\n", "a.csv, line 2 has 3 cells under a header of 2"),
        ("a.csv", "text,label\n\nένα, \n", "a.csv, line 3 has no \"label\""),
        ("a.csv", "Νόμοι\ntext,kind\nένα,α\n", "line 2: there is no column \"label\" among \"text\", \"kind\""),
        ("a.csv", "text,label\nΗ,O\nΒουλή,B-ORG\n", "are tags such as B-ORG"),
        ("a.csv", "id,words,labels\n0,Η,O\n", "this looks like entities"),
        ("a.csv", "text,label,Label\n", "two columns named \"Label\""),
        ("a.csv", "text,label,split\nα,α,train\nβ,β,\n", "line 3 names no split"),
        ("a.jsonl", "{\"words\": 1, \"label\": 2}", "line 1: there is no column \"text\" among"),
        ("a.jsonl", "{\"text\": \"α\", \"label\": [1, 2]}", "a document takes one label"),
        ("a.jsonl", "\n{\"text\": \"α\", \"label\": 1", "a.jsonl, line 2 is not a JSON object"),
        ("a.csv", &wide, "over 1024 columns"),
        ("a.jsonl", &deep, "recursion limit"),
        ("a.jsonl", &many, "a.jsonl, line 1 has over 2000000 values"),
        ("a.json", &many, "an object has over 2000000 values"),
        ("a.json", "[{\"text\": \"α\", \"label\": 1},\n{\"text\": \"β\"}]", "a.json, record 2 has no \"label\""),
        ("a.json", "[\n1]", "a.json, line 2 is not JSON with an object"),
        ("a.jsonl.gz", "{}", "not packed as its name says"),
        ("a.parquet", "text", "as Parquet"),
        ("a.xlsx", "text", "as an xlsx workbook"),
        ("a.pdf", "", "holds no documents"),
    ] {
        let error = format!("{:#}", read(&[(name, content)]).unwrap_err());
        assert!(error.contains(expected), "{error}");
    }
    let commas = format!("{{\"text\": \"\\\"{}\", \"label\": 1}}", ",".repeat(2_100_000));
    assert!(read(&[("train.jsonl", commas)]).is_ok());
    let error = read(&[("train.csv", ""), ("train.xlsx", "")]).unwrap_err();
    assert!(error.to_string().contains("the same data twice"), "{error}");
}

#[test]
fn options_name_the_columns_and_order_the_levels() {
    let data = folder(&[("train.csv", "Είδος,Σώμα,Κλάδος,label\nνόμος,α,φόροι,0\n")]);
    let columns = Columns { text: Some("ΣΩΜΑ".into()), labels: vec!["κλάδος".into(), "ειδος".into()] };
    let set = TopicSet::read(data.path(), &columns, Encoding::Utf8, 1).unwrap();
    assert_eq!(
        (train(&set), set.labels.levels()),
        (vec!["α=φόροι/νόμος".into()], &["κλάδος", "είδος"].map(String::from)[..])
    );
}

#[test]
fn the_hubs_folders_are_joined_row_by_row() {
    let file = |second, names| parquet(&[("α", 0), (second, 1)], names);
    let mut files = [
        ("chapter/train-00000-of-00001.parquet", file("β", &["Κ", "Κ"])),
        ("subject/train-00000-of-00001.parquet", file("β", &["Θ1", "Θ2"])),
        ("volume/train-00000-of-00001.parquet", file("β", &["Τ1", "Τ2"])),
    ];
    let set = read(&files).unwrap();
    assert_eq!(train(&set), ["α=Τ1/Κ/Θ1", "β=Τ2/Κ/Θ2"]);
    assert_eq!(set.labels.levels(), GLC_LEVELS);
    assert_eq!(paths(&set.labels.only(1)), ["Κ"]);
    assert_eq!(read(&files[1..2]).unwrap().labels.levels(), ["subject"]);
    files[0].1 = file("γ", &["Κ", "Κ"]);
    assert!(read(&files).unwrap_err().to_string().contains("record 2 differ"));
}

#[test]
fn a_file_for_each_document_is_its_header_and_articles() {
    let act =
        r#"{"title": "17.", "volume": "Τ", "chapter": "Κ", "subject": "Θ", "header": "α", "articles": ["\nβ", "γ"]}"#;
    assert_eq!(train(&read(&[("train/1.json", act)]).unwrap()), ["α\nβ\nγ=Τ/Κ/Θ"]);
}

#[test]
fn a_hierarchy_adds_labels_in_the_documents_spelling() {
    let listed = "3 - ΝΟΜΟΘΕΣΙΑ\n\tΑ - Δήμοι\n\t\tα - Ο.Τ.Α.\n\t\tβ - ΤΕΛΗ - ΦΟΡΟΙ\n\tΒ - ΚΟΙΝΟΤΗΤΕΣ\n";
    let rows = |subject| format!("volume,chapter,subject,text\nΝΟΜΟΘΕΣΙΑ ΔΗΜΩΝ,ΔΉΜΟΙ,{subject},α\n");
    let files = [("train.csv", rows("Ο.Τ.Α")), ("test.csv", rows("ΑΛΛΟ")), ("Classes-list.txt", listed.into())];
    let expected =
        ["ΔΉΜΟΙ/Ο.Τ.Α", "ΔΉΜΟΙ/ΤΕΛΗ - ΦΟΡΟΙ", "ΚΟΙΝΟΤΗΤΕΣ/ΚΟΙΝΟΤΗΤΕΣ"].map(|it| format!("ΝΟΜΟΘΕΣΙΑ ΔΗΜΩΝ/{it}"));
    assert_eq!(paths(&read(&files).unwrap().labels), expected);
    assert_eq!(paths(&read(&files[..2]).unwrap().labels), ["ΝΟΜΟΘΕΣΙΑ ΔΗΜΩΝ/ΔΉΜΟΙ/ΑΛΛΟ", &expected[0]]);
}

#[test]
fn stored_labels_are_checked() {
    let stored = |paths| serde_json::from_str::<Labels>(&format!(r#"{{"levels": ["a"], "paths": {paths}}}"#));
    let labels = stored(r#"[["α"], ["β"]]"#).unwrap();
    assert_eq!(serde_json::from_value::<Labels>(serde_json::to_value(&labels).unwrap()).unwrap(), labels);
    assert!([r#"[["β"], ["α"]]"#, r#"[["α", "β"]]"#, "[]"].into_iter().all(|paths| stored(paths).is_err()));
    assert_eq!(tidy(" νο\u{301}\u{ad}μοι\u{a0}\tγης"), "νόμοι γης");
}

#[test]
fn one_file_is_split_within_each_label_by_seed_alone() {
    let split = |rows: &mut dyn Iterator<Item = u32>, seed| {
        let rows: String = rows.map(|row| format!("{row},{}\n", row % 4)).collect();
        let data = folder(&[("all.csv", format!("text,label\n{rows}"))]);
        let set = TopicSet::read(&data.path().join("all.csv"), &Columns::default(), Encoding::Utf8, seed).unwrap();
        let of_label = |split| set.data[split].iter().filter(|example| example.path == ["0"]).count();
        assert_eq!((Split::ALL.map(of_label), set.data.is_named), ([15, 5, 5], false));
        BTreeSet::from_iter(train(&set))
    };
    assert_eq!(split(&mut (0..100), 1), split(&mut (0..100).rev(), 1));
    assert_ne!(split(&mut (0..100), 1), split(&mut (0..100), 2));
    let sheets = read(&[("a.xlsx", xlsx(&[("Train", "text|label\nα|Α"), ("Test", "text|label\nβ|Β")]))]).unwrap();
    assert_eq!((train(&sheets), sheets.data.is_named), (vec!["α=Α".into()], true));
}

#[test]
fn page_headers_are_blanked_and_references_are_not() {
    let text = "ουσιών 15.Λ.β.4-5 Άρθρον 15Β.ΣΤ.α.12α και 2.Γ.α.9";
    assert_eq!((blank_page_headers(text), count_page_headers(text)), ("ουσιών   Άρθρον   και  ".into(), 3));
    assert_eq!(count_page_headers("παρ. 3 άρθρ. 17 του Π.Δ. 94/1987, 5. Ν.Δ. 102, 1.2.2001, 3. Το άρθ. 5"), 0);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_text_survives_a_csv_file(
        texts in prop::collection::vec("[αa\"',;\t\n =+@|-]{0,8}", 1..5),
        separator in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut file = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        file.write_record(["label", "text"])?;
        for text in &texts {
            file.write_record(["α", &crate::data::records::spreadsheet_text(text)])?;
        }
        let set = read(&[("train.csv", file.into_inner()?)]).unwrap();
        prop_assert_eq!(train(&set), Vec::from_iter(texts.iter().map(|text| format!("{}=α", text.trim()))));
    }
}
