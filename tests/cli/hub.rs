//! Downloads from a stand-in for the Hub, whose one model is a BERT's vocabulary with an added token.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lab::Lab;
use crate::server::{Request, Server, answer};

const VOCABULARY: &[u8] = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nlaw\n";
const SHA256: &str = "b1a8c46a5bd9aa5f6bb0b2922b72733df923949efa07f470facba5b89cf1b641";
const BLOBS: &str = "hub/hub/models--me--bert/blobs";

/// A small file is behind a redirect within the Hub, and the vocabulary behind one to `store`, as large files are.
fn hub_answer(request: &Request, store: &str) -> Vec<u8> {
    let (folder, file) = request.target.rsplit_once('/').unwrap();
    let small = |etag, body| answer(&format!("200 OK\r\nX-Repo-Commit: abc\r\nETag: W/\"{etag}\""), body);
    match file {
        "vocab.txt" => {
            let about = format!("X-Linked-ETag: \"{SHA256}\"\r\nX-Linked-Size: {}", VOCABULARY.len());
            answer(&format!("302 Found\r\nX-Repo-Commit: abc\r\n{about}\r\nLocation: {store}/blob"), b"Found")
        }
        _ if folder != "/cache" => answer(&format!("307 Moved\r\nLocation: /cache/{file}"), b"Moved"),
        "config.json" => small(1, b"{}"),
        "added_tokens.json" => small(2, br#"{"act": 6}"#),
        _ => answer("404 Not Found", b""),
    }
}

struct Hub {
    lab: Lab,
    hub: Server,
    store: Server,
}

impl Hub {
    /// The Hub gives what `refusal` does, if anything, and `store` sends the vocabulary.
    fn new(
        mut refusal: impl FnMut(&Request) -> Option<&'static str> + Send + 'static,
        store: impl FnMut(&Request, &mut TcpStream) -> io::Result<()> + Send + 'static,
    ) -> Self {
        let store = Server::start(store);
        let address = store.address.clone();
        let hub = Server::start(move |request, stream| {
            stream.write_all(&refusal(request).map_or_else(|| hub_answer(request, &address), |it| answer(it, b"")))
        });
        Self { lab: Lab::new(), hub, store }
    }

    fn command(&self) -> Command {
        let mut command = self.hub.serve(self.lab.command("tokenize 'law act' --model me/bert --json"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

fn at_once(_: &Request, stream: &mut TcpStream) -> io::Result<()> {
    stream.write_all(&answer("200 OK", VOCABULARY))
}

/// What the command said, as an error if it failed. If it did not, its ids are checked.
fn tokenize(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let Ok(json) = serde_json::from_slice::<Value>(&output.stdout) else { return Err(said) };
    assert_eq!([&json["tokens"][0]["id"], &json["tokens"][1]["id"]], [5, 6]);
    Ok(said)
}

#[test]
fn a_slow_download_goes_on_and_a_stalled_one_continues_where_it_was() {
    let hub = Hub::new(
        |_| None,
        |request, stream| {
            if request.head.contains("range: bytes=30-") {
                return stream.write_all(&answer("206 Partial\r\nContent-Range: bytes 30-34/35", &VOCABULARY[30..]));
            }
            let whole = answer("200 OK", VOCABULARY);
            let (head, body) = whole.split_at(whole.len() - VOCABULARY.len());
            stream.write_all(head)?;
            // Together these take longer than the timeout.
            for byte in &body[..30] {
                sleep(Duration::from_millis(80));
                stream.write_all(&[*byte])?;
            }
            io::copy(stream, &mut io::sink()).map(drop)
        },
    );
    tokenize(hub.command().env("HF_HUB_DOWNLOAD_TIMEOUT", "2")).unwrap();
    let ranges: Vec<_> = hub.store.requests().iter().map(|it| it.head.contains("range: bytes=30-")).collect();
    assert_eq!(ranges, [false, true]);
    assert_eq!(hub.lab.list(BLOBS), ["1", "2", SHA256]);
    assert_eq!(hub.lab.read("hub/hub/models--me--bert/refs/main"), b"abc");
    hub.hub.requests();
    tokenize(&mut hub.command()).unwrap();
    assert!(hub.hub.requests().is_empty());
}

#[test]
fn a_file_that_is_not_the_one_announced_stays_out_of_the_cache() {
    let mut bodies = [b"<html>".to_vec(), VOCABULARY.to_ascii_lowercase(), VOCABULARY.to_vec()].into_iter();
    let hub = Hub::new(|_| None, move |_, stream| stream.write_all(&answer("200 OK", &bodies.next().unwrap())));
    for expected in ["6 bytes instead of 35", &format!("instead of {SHA256}")] {
        assert!(tokenize(&mut hub.command()).unwrap_err().contains(expected));
        assert_eq!(hub.lab.list(BLOBS), ["1", "2"]);
    }
    tokenize(&mut hub.command()).unwrap();
}

#[test]
fn an_expired_token_does_not_hide_a_public_model() {
    let public = Hub::new(|request| request.head.contains("Bearer").then_some("401 Unauthorized"), at_once);
    public.lab.write("hub/token", "hf_expired\n");
    assert!(tokenize(&mut public.command()).unwrap().contains("refused your token"));

    let private = Hub::new(|request| (!request.head.contains("Bearer hf_good\r")).then_some("401 No"), at_once);
    assert!(tokenize(&mut private.command()).unwrap_err().contains("check the spelling, or set HF_TOKEN"));
    private.lab.write("hub/token", "hf_good\n");
    let said = tokenize(private.command().env("HF_TOKEN", "hf_expired")).unwrap_err();
    assert!(said.contains("renew your token") && !said.contains("hf_expired"), "{said}");
    tokenize(&mut private.command()).unwrap();
    assert!(!private.store.requests()[0].head.contains("hf_good"));
}

#[test]
fn a_busy_hub_is_waited_for_as_long_as_it_asks() {
    let mut refusals = [
        "429 Busy\r\nRateLimit: \"resolvers\";r=0;t=1\r\nRetry-After: 9999",
        "503 Busy\r\nRateLimit: \"resolvers\";r=7;t=9999\r\nRetry-After: 0",
    ]
    .into_iter();
    let (hub, started) = (Hub::new(move |_| refusals.next(), at_once), Instant::now());
    let said = tokenize(&mut hub.command()).unwrap();
    assert!(said.contains("in 2 s") && said.contains("in 0 s") && started.elapsed().as_secs() >= 2, "{said}");

    for (refusal, requests) in [("429 Busy\r\nRetry-After: 0", 6), ("503 Busy\r\nRetry-After: 9999", 1)] {
        let hub = Hub::new(move |_| Some(refusal), at_once);
        assert!(tokenize(&mut hub.command()).unwrap_err().contains("; try again in"));
        assert_eq!(hub.hub.requests().len(), requests);
    }
}

#[test]
fn tasks_that_start_together_wait_for_one_download() {
    let hub = Hub::new(|_| None, at_once);
    let path = hub.lab.path(format!("hub/hub/.locks/models--me--bert/{SHA256}.lock"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let lock = File::create(path).unwrap();
    lock.lock().unwrap();
    let mut tasks = [(); 3].map(|()| hub.command().spawn().unwrap());
    for task in &mut tasks {
        let mut said = BufReader::new(task.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(said.any(|line| line.ends_with("another process, which is downloading me/bert vocab.txt")));
    }
    assert!(hub.store.requests().is_empty());
    drop(lock);
    assert!(tasks.into_iter().all(|task| task.wait_with_output().unwrap().status.success()));
    assert_eq!(hub.store.requests().len(), 1);
}
