//! `data fetch`, against a server on this machine that stands in for the sources.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::lab::{DEV, Lab};

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn repository(files: &[(&str, &str)]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&tar(files)).unwrap();
    packed.finish().unwrap()
}

/// An answer that announces all of `body`, and breaks off after `sent` bytes.
fn answer(status: &str, body: &[u8], sent: usize) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status}\r\nETag: \"1\"\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    [head.as_bytes(), &body[..sent]].concat()
}

fn whole(body: &[u8]) -> Vec<u8> {
    answer("200 OK", body, body.len())
}

/// Fetches from a server that gives these answers in turn. Returns its requests, and the result or the error.
fn fetch(lab: &Lab, name: &str, answers: Vec<Vec<u8>>) -> (Vec<String>, Result<Value, String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let line = format!("data fetch {name} --json --mirror http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            sender.send(lines.collect::<Vec<_>>().join("\n")).unwrap();
            stream.write_all(&answer).unwrap();
        }
    });
    let output = lab.command(&line).env("NO_PROXY", "*").env("no_proxy", "*").output().unwrap();
    let result = serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.success(), result.is_ok());
    (requests.try_iter().collect(), result)
}

#[test]
fn a_broken_download_continues_and_its_name_then_works_as_data() {
    let lab = Lab::new();
    let row = r#"{"text": "α", "volume": "Τ", "chapter": "Κ", "subject": "Θ"}"#;
    let archive =
        liblzma::encode_all(&tar(&[("train.jsonl", row), ("dev.jsonl", row), ("test.jsonl", row)])[..], 0).unwrap();
    let hierarchy = whole("1 - Τ\n\tΑ - Κ\n\t\tα - Θ\n\t\tβ - ΑΛΛΟ\n".as_bytes());
    let (_, result) = fetch(&lab, "glc", vec![hierarchy, answer("200 OK", &archive, 100), answer("503 Busy", b"", 0)]);
    assert!(result.unwrap_err().contains("100 bytes are kept"));
    lab.refuses("data stats glc", 1, "`nomolab data fetch glc` downloads it");

    let status = format!("206 Partial Content\r\nContent-Range: bytes 100-{}/{}", archive.len() - 1, archive.len());
    let (requests, result) = fetch(&lab, "glc", vec![answer(&status, &archive[100..], archive.len() - 100)]);
    assert!(requests[0].starts_with("GET /zenodo.org/record/5528002/files/greek_legislation.tar.xz"));
    assert!(requests[0].contains("range: bytes=100-") && requests[0].contains("if-range: \"1\""), "{requests:?}");
    assert_eq!(result.unwrap()["sets"][0]["licence"], "CC BY 4.0");
    let stats = lab.json("data stats glc");
    assert_eq!([&stats["total"]["documents"], &stats["levels"][2]["unused_labels"]], [3, 1]);
    let (requests, result) = fetch(&lab, "glc", vec![whole(b"")]);
    assert!(requests.is_empty() && result.is_ok());

    lab.write("greek_legislation.tar.xz", archive);
    assert_eq!(lab.json("data stats greek_legislation.tar.xz")["splits"], stats["splits"]);
}

#[test]
fn a_wrong_file_is_discarded_and_a_server_without_ranges_starts_again() {
    let lab = Lab::new();
    let (_, result) = fetch(&lab, "greek-legal-ner", vec![whole(b"<html>Sign in to the network</html>")]);
    assert!(result.unwrap_err().contains("was discarded"));
    let names = ["train/a.txt", "dev/b.txt", "dev.txt"].map(|name| format!("top/examples/ner/NER_Dataset/{name}"));
    let archive = repository(&names.each_ref().map(|name| (name.as_str(), DEV)));
    fetch(&lab, "greek-legal-ner", vec![answer("200 OK", &archive, 100), whole(&archive)]).1.unwrap();
    assert_eq!(
        lab.json("data stats greek-legal-ner")["total"]["documents"],
        lab.json("data stats ner/dev.conll")["total"]["documents"].as_u64().unwrap() * 2
    );
    assert_eq!(lab.json("score greek-legal-ner/dev ner/dev.conll")["micro"]["f1"], 1.0);
}

#[test]
fn the_gazette_holds_out_the_issues_that_entities_are_scored_on() {
    let lab = Lab::new();
    let text = String::from_utf8(lab.read("corpus.txt")).unwrap();
    let files = [
        ("top/README.md", "α"),
        ("top/gr/FEK-A-1-2008.md", &text),
        ("top/gr/FEK-A-100-2001.md", &text[..text.floor_char_boundary(999)]),
    ];
    fetch(&lab, "gazette", vec![whole(&repository(&files))]).1.unwrap();
    assert_eq!(
        [lab.list("store/gazette/train"), lab.list("store/gazette/test")],
        [["FEK-A-1-2008.md"], ["FEK-A-100-2001.md"]]
    );
    lab.write("settings/a.toml", "dev = \"gazette/test\"");
    let run = lab.json("pretrain gazette --config settings/a.toml --size tiny --vocab-size 600 --seq-len 32 --batch 1 --steps 1 --name a");
    assert_eq!(
        (&run["status"], &lab.json("eval gazette --model a")["loss"]),
        (&json!("finished"), &run["dev"]["loss"])
    );
}
