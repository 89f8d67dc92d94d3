//! One file over HTTP, continued from where an earlier try stopped.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{CONTENT_RANGE, ETAG, HeaderName, IF_RANGE, LAST_MODIFIED, RANGE};

/// How long to wait for the next byte.
const PATIENCE: Duration = Duration::from_secs(60);
/// Connections in one command. A further one is made only if the last got further than those before.
const CONNECTIONS: usize = 20;

/// Is told the bytes so far, and the size if the server gives it.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

pub(super) fn download(url: &str, file: &Path, progress: Progress) -> Result<()> {
    if file.is_file() {
        return Ok(());
    }
    let client =
        Client::builder().timeout(PATIENCE).user_agent(concat!("nomolab/", env!("CARGO_PKG_VERSION"))).build()?;
    let (part, version) = (file.with_added_extension("part"), file.with_added_extension("version"));
    let download = Download { client, url, part, version };
    let mut connections = 1..CONNECTIONS;
    loop {
        let before = download.bytes_so_far();
        match (download.resume(progress), download.bytes_so_far()) {
            (Ok(()), _) => return Ok(fs::rename(&download.part, file)?),
            (Err(_), after) if after > before && connections.next().is_some() => {}
            (Err(error), 0) => return Err(error),
            (Err(error), after) => {
                return Err(anyhow!("{error:#}; {after} bytes are kept, so fetch again to continue"));
            }
        }
    }
}

struct Download<'a> {
    client: Client,
    url: &'a str,
    part: PathBuf,
    /// Holds the server's name for the version that `part` is of, so that two versions are never joined.
    version: PathBuf,
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

impl Download<'_> {
    fn bytes_so_far(&self) -> u64 {
        fs::metadata(&self.part).map_or(0, |metadata| metadata.len())
    }

    fn ask(&self, from: u64) -> Result<Response> {
        let mut request = self.client.get(self.url);
        if from > 0 {
            request = request.header(RANGE, format!("bytes={from}-"));
            if let Some(version) = fs::read_to_string(&self.version).ok().filter(|version| !version.is_empty()) {
                request = request.header(IF_RANGE, version);
            }
        }
        request.send().map_err(|error| {
            anyhow!("the connection failed ({}); check the network", anyhow::Error::new(error).root_cause())
        })
    }

    fn resume(&self, progress: Progress) -> Result<()> {
        let mut done = self.bytes_so_far();
        let mut response = self.ask(done)?;
        let continues =
            header(&response, CONTENT_RANGE).is_some_and(|range| range.starts_with(&format!("bytes {done}-")));
        if !continues && matches!(response.status(), StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE) {
            response = self.ask(0)?;
        }
        let cannot_write = || format!("cannot write {}", self.part.display());
        let mut part = File::options().create(true).append(true).open(&self.part).with_context(cannot_write)?;
        if !(continues && response.status() == StatusCode::PARTIAL_CONTENT) {
            ensure!(response.status() == StatusCode::OK, "the server answered {}", response.status());
            done = 0;
            part.set_len(0)?;
            let tag = header(&response, ETAG).filter(|tag| !tag.starts_with("W/"));
            fs::write(&self.version, tag.or(header(&response, LAST_MODIFIED)).unwrap_or(""))?;
        }
        let (size, mut buffer) = (response.content_length().map(|rest| done + rest), vec![0; 1 << 16]);
        loop {
            progress(done, size);
            let count = response
                .read(&mut buffer)
                .map_err(|error| anyhow!("the connection broke ({})", anyhow::Error::new(error).root_cause()))?;
            if count == 0 {
                return part.sync_all().with_context(cannot_write);
            }
            part.write_all(&buffer[..count]).with_context(cannot_write)?;
            done += count as u64;
        }
    }
}
