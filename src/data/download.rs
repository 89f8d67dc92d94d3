//! One file over HTTP, continued from where an earlier try stopped, and checked before it gets its name.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use sha2::{Digest, Sha256};

use super::waiting;

/// Seconds to wait for the next byte.
pub const TIMEOUT: u64 = 60;
/// Connections in one command. A further one is made only if the last got further than those before.
const CONNECTIONS: usize = 20;

/// Is told the bytes so far, and the size if the server gives it.
pub type DownloadProgress<'a> = &'a dyn Fn(u64, Option<u64>);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The server gave no answer, or stayed busy.
    #[error("{0}")]
    Unreachable(String),
    #[error("the server answered {0}")]
    Refused(StatusCode),
}

/// The timeout is for each read, so a slow download goes on for as long as bytes come.
pub fn client(timeout: u64) -> ClientBuilder {
    Client::builder().timeout(Duration::from_secs(timeout)).user_agent(concat!("nomolab/", env!("CARGO_PKG_VERSION")))
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The seconds in `RateLimit: "api";r=0;t=55` if no requests remain, or else in `Retry-After`.
fn asked_wait(response: &Response) -> Option<u64> {
    let field = |name| {
        let mut fields = header(response, "ratelimit")?.split([';', ',']);
        fields.find_map(|field| field.trim().strip_prefix(name)?.parse::<u64>().ok())
    };
    // The seconds are rounded down.
    let reset = field("t=").filter(|_| field("r=") == Some(0)).map(|seconds| seconds.saturating_add(1));
    reset.or_else(|| header(response, "retry-after")?.parse().ok())
}

/// Sends the request, again if the connection drops, and again after a wait while the server is busy.
pub fn send(request: impl Fn() -> RequestBuilder) -> Result<Response> {
    let mut retries = 0;
    loop {
        let again = |error: reqwest::Error| if error.is_timeout() { Err(error) } else { request().send() };
        let response = request().send().or_else(again).map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            Failure::Unreachable(format!("the connection failed ({cause}); check the network"))
        })?;
        let (status, asked) = (response.status(), asked_wait(&response));
        if !matches!(status.as_u16(), 408 | 429 | 500 | 502..=504) {
            return Ok(response);
        }
        if !waiting::before_retry(retries, asked) {
            let when = asked.map_or("later".into(), |seconds| format!("in {seconds} s"));
            bail!(Failure::Unreachable(format!("the server answered {status}; try again {when}")));
        }
        retries += 1;
    }
}

/// What is known of a file beforehand.
#[derive(Clone, Copy, Default)]
pub struct Expected<'a> {
    pub size: Option<u64>,
    pub sha256: Option<&'a str>,
}

impl Expected<'_> {
    fn mismatch(self, path: &Path) -> Result<Option<String>> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        if let Some(expected) = self.size.filter(|&expected| expected != size) {
            return Ok(Some(format!("{size} bytes instead of {expected}")));
        }
        let Some(expected) = self.sha256 else { return Ok(None) };
        let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
        let found: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Ok((found != expected).then(|| format!("the SHA-256 {found} instead of {expected}")))
    }
}

/// Puts in `file`, unless it exists, what the GET that `request` makes is answered with.
pub fn download(
    request: &dyn Fn() -> RequestBuilder,
    expected: Expected,
    file: &Path,
    progress: DownloadProgress,
) -> Result<()> {
    if file.is_file() {
        return Ok(());
    }
    let (part, version) = (file.with_added_extension("part"), file.with_added_extension("version"));
    let download = Download { request, part, version };
    let mut connections = 1..CONNECTIONS;
    loop {
        let before = download.bytes_so_far();
        match (download.resume(progress), download.bytes_so_far()) {
            (Ok(()), _) => break,
            (Err(_), after) if after > before && connections.next().is_some() => {}
            (Err(error), 0) => return Err(error),
            (Err(error), after) => return Err(error.context(format!("{after} bytes are kept for the next try"))),
        }
    }
    fs::remove_file(&download.version).ok();
    if let Some(mismatch) = expected.mismatch(&download.part)? {
        fs::remove_file(&download.part)?;
        bail!("the file came with {mismatch} and was discarded; try again, or check the mirror or proxy");
    }
    Ok(fs::rename(&download.part, file)?)
}

struct Download<'a> {
    request: &'a dyn Fn() -> RequestBuilder,
    part: PathBuf,
    /// Holds the server's name for the version that `part` is of, so that two versions are never joined.
    version: PathBuf,
}

impl Download<'_> {
    fn bytes_so_far(&self) -> u64 {
        fs::metadata(&self.part).map_or(0, |metadata| metadata.len())
    }

    fn ask(&self, from: u64) -> Result<Response> {
        let rest = || (self.request)().header("range", format!("bytes={from}-"));
        match fs::read_to_string(&self.version).unwrap_or_default() {
            _ if from == 0 => send(self.request),
            version if version.is_empty() => send(rest),
            version => send(|| rest().header("if-range", &version)),
        }
    }

    fn resume(&self, progress: DownloadProgress) -> Result<()> {
        let mut done = self.bytes_so_far();
        let mut response = self.ask(done)?;
        let continues =
            header(&response, "content-range").is_some_and(|range| range.starts_with(&format!("bytes {done}-")));
        if !continues && matches!(response.status(), StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE) {
            response = self.ask(0)?;
        }
        let continues = continues && response.status() == StatusCode::PARTIAL_CONTENT;
        ensure!(continues || response.status() == StatusCode::OK, Failure::Refused(response.status()));
        let cannot_write = || format!("cannot write {}", self.part.display());
        let mut part = File::options().create(true).append(true).open(&self.part).with_context(cannot_write)?;
        if !continues {
            done = 0;
            part.set_len(0)?;
            let tag = header(&response, "etag").filter(|tag| !tag.starts_with("W/"));
            fs::write(&self.version, tag.or(header(&response, "last-modified")).unwrap_or(""))?;
        }
        let (size, mut buffer) = (response.content_length().map(|rest| done + rest), vec![0; 1 << 16]);
        loop {
            progress(done, size);
            let broke = |error| anyhow!("the connection broke ({})", anyhow::Error::new(error).root_cause());
            let count = response.read(&mut buffer).map_err(broke)?;
            if count == 0 {
                return part.sync_all().with_context(cannot_write);
            }
            part.write_all(&buffer[..count]).with_context(cannot_write)?;
            done += count as u64;
        }
    }
}
