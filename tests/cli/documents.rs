use serde_json::{Value, json};

use crate::lab::Lab;

const LAW: &str = "Άρθρο 1\nΚατά το 😀 άρθρο 5 του ν. 4412/\r\n2016 (Α΄ 147) αποφασίζει το Υπουρ-\nγείο Οικονομικών.\n\nΆρθρο 2\nΒλ. <b>ΣτΕ 2287/2015</b>.";

fn lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn rows(lab: &Lab, name: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(&lab.read(name)[..]).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_spans_hold_their_text(text: &str, found: &Value) {
    for span in found.as_array().unwrap() {
        let [start, end] = ["start", "end"].map(|edge| span[edge].as_u64().unwrap() as usize);
        assert_eq!(span["text"], String::from_iter(text.chars().take(end).skip(start)));
    }
}

#[test]
fn offsets_count_in_a_plain_file_as_given_and_in_the_printed_text_of_any_other() {
    let lab = Lab::new();
    lab.write("law.txt", LAW);
    lab.write("law.html", format!("<pre>{}</pre>", LAW.replace('<', "&lt;")));
    assert!(lab.run("text law.txt", 0).0.contains("ν. 4412/2016 (Α΄ 147) αποφασίζει το Υπουργείο Οικονομικών"));
    for (file, text) in [("law.txt", LAW.into()), ("law.html", lab.run("text law.html", 0).0)] {
        let citations = &lab.json(&format!("cite {file}"))["citations"];
        assert_spans_hold_their_text(&text, citations);
        let fields = ["kind", "number", "year", "article", "paragraph", "gazette"].map(|name| &citations[0][name]);
        assert_eq!(json!(fields), json!(["law", "4412", 2016, "5", null, "Α΄ 147"]));
        assert_eq!(citations[1]["id"], "judgment/council-of-state/2015/2287");
    }
    let articles = lines(&lab.run("text law.txt --by article --json", 0).0);
    assert_eq!(
        articles[1],
        json!({"document": "law.txt", "article": "2", "text": "Άρθρο 2\nΒλ. <b>ΣτΕ 2287/2015</b>."})
    );
}

#[test]
fn tables_and_pages_keep_ids_and_text_as_text_and_survive_a_bad_file() {
    let lab = Lab::new();
    lab.write("laws/a.jsonl", json!({"id": "=Α1", "text": LAW}).to_string());
    lab.write("laws/b.pdf", "%PDF-1.4");
    lab.refuses("cite laws --out found.csv", 1, "b.pdf is a damaged PDF");
    let found = rows(&lab, "found.csv");
    assert_eq!(
        ["document", "id", "in_article", "number"].map(|column| &*found[1][column]),
        ["laws/a.jsonl:1", "'=Α1", "2", "2287"]
    );
    assert!(found.len() == 2 && found[0]["context"].starts_with("Άρθρο 1 Κατά το 😀 άρθρο 5"));

    lab.refuses("cite laws --out found.html", 1, "b.pdf");
    let page = String::from_utf8(lab.read("found.html")).unwrap();
    assert!(
        page.contains("&lt;b&gt;<mark id=\"p3\"") && page.contains("<a href=\"#p3\">ΣτΕ 2287/2015</a> <b>1</b>"),
        "{page}"
    );
    lab.refuses("cite laws --out found.csv", 1, "found.csv exists");
    lab.refuses("cite laws --out found.xlsx", 2, ".csv or .html");
    lab.refuses("cite laws/a.jsonl --id-column ada --out none.csv", 1, "has no column \"ada\"");
    assert!(!lab.path("none.csv").exists());
}

#[test]
fn a_tagger_finds_broken_words_as_it_does_whole_ones_and_resolves_references() {
    let (lab, whole) = (Lab::new(), "Το Υπουργείο Οικονομικών εφαρμόζει τον ν. 4412/2016 στον Δήμο Καλαμάτας.");
    lab.json("train ner ner --epochs 6 --name tagger");
    let broken = whole.replace("Υπουρ", "Υπουρ-\n").replace("Καλα", "Καλα−\r\n").replace('/', "/\n");
    lab.write("a.txt", whole);
    lab.write("b.txt", &broken);
    let answers = lines(&lab.run("tag a.txt b.txt --model tagger --json", 0).0);
    assert_spans_hold_their_text(&broken, &answers[1]["entities"]);
    let summary = |answer: &Value| {
        Vec::from_iter(
            answer["entities"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| (it["label"].clone(), it["reference"]["name"].clone())),
        )
    };
    assert_eq!(summary(&answers[0]), summary(&answers[1]));
    assert!(
        summary(&answers[0]).contains(&(json!("LEG-REFS"), json!("ν. 4412/2016")))
            && summary(&answers[0]).contains(&(json!("ORG"), Value::Null))
    );
}

#[test]
fn articles_are_classified_apart_without_the_printer_s_notice_and_each_answer_is_explained() {
    let lab = Lab::new();
    let (tax, ships) = ("Ο φόρος εισοδήματος δηλώνεται", "Το πλοίο καταπλέει στο λιμάνι");
    let records = (0..24).map(|n| {
        json!({"text": format!("{} {n}", [tax, ships][n % 2]), "label": (["φόροι", "ναυτιλία"][n % 2])}).to_string()
    });
    lab.write("two.jsonl", Vec::from_iter(records).join("\n"));
    lab.write(
        "law.txt",
        format!(
            "Άρθρο 1\n{ships}.\n\nΆρθρο 2\nΟ φόρος αυξάνεται.\n\nΕΘΝΙΚΟ ΤΥΠΟΓΡΑΦΕΙΟ\nΦΕΚ: {}",
            [ships; 9].join(". ")
        ),
    );
    lab.json("train topics two.jsonl --method svm --name svm");
    let answers = lines(&lab.run("classify law.txt --model svm --by article --explain --json", 0).0);
    let summary = |it: &Value| json!([it["article"], it["levels"]["label"][0]["label"]]);
    assert_eq!(Vec::from_iter(answers.iter().map(summary)), [json!(["1", "ναυτιλία"]), json!(["2", "φόροι"])]);
    assert!(
        answers[1]["explanation"].as_array().unwrap()[..2].iter().any(|it| it["word"] == "φόρος"),
        "{}",
        answers[1]
    );
    lab.json("classify law.txt --model svm --by article --top 1 --out topics.csv");
    assert_eq!(
        Vec::from_iter(rows(&lab, "topics.csv").iter().map(|row| row["in_article"].clone() + &row["label"])),
        ["1ναυτιλία", "2φόροι"]
    );

    for method in ["encoder --steps 3", "bigru-max --steps 3 --units 8", "xgboost --steps 3"] {
        let run = lab.json(&format!("train topics two.jsonl --method {method}"));
        let answer = lab.json(&format!("classify law.txt --model {} --explain", run["run"].as_str().unwrap()));
        let words = answer["explanation"].as_array().unwrap();
        assert!(words.iter().all(|it| it["weight"].as_f64() > Some(0.0) && it["word"] != "ΦΕΚ"), "{method}: {answer}");
        assert!(answer["characters_read"].as_u64() < Some(80));
    }
}
