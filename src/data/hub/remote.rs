//! One file from the Hub into the cache.
//!
//! hf-hub's own download is not used: it cannot continue a file, hides the headers that say how long to wait, gives up
//! on a lock after 10 s, and reports progress too seldom to tell a slow link from a dead one.

use std::cell::Cell;
use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};

use super::{Repository, SIGN_IN};
use crate::data::download::{self, Expected, Failure, header};
use crate::data::waiting;

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The token, from where `huggingface_hub` looks for it.
fn token() -> Option<String> {
    let file = setting("HF_TOKEN_PATH").map_or_else(|| hf_hub::hf_home().join("token"), PathBuf::from);
    let token = setting("HF_TOKEN").or_else(|| fs::read_to_string(file).ok())?.trim().to_owned();
    (!token.is_empty() && !super::is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")).then_some(token)
}

pub struct Remote {
    endpoint: String,
    /// Stops at a redirect to the store of large files, since that redirect is what describes the file.
    for_metadata: Client,
    for_content: Client,
    token: Option<String>,
    is_token_refused: Cell<bool>,
}

impl Remote {
    pub fn new() -> Result<Self> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let hub = Url::parse(&endpoint).context("check HF_ENDPOINT")?.origin();
        let within_hub = Policy::custom(move |attempt| {
            if attempt.url().origin() == hub { Policy::default().redirect(attempt) } else { attempt.stop() }
        });
        let timeout = setting("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let client = || download::client(timeout.unwrap_or(download::TIMEOUT));
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            for_metadata: client().redirect(within_hub).build()?,
            for_content: client().build()?,
            token: token(),
            is_token_refused: Cell::new(false),
        })
    }

    /// The file's path in the cache, or nothing if the Hub has no such file.
    pub fn download(&self, repository: &Repository, revision: &str, file: &str) -> Result<Option<PathBuf>> {
        let url = format!("{}/{}/resolve/{revision}/{file}", self.endpoint, repository.id);
        let Some(metadata) = self.metadata(&url)? else { return Ok(None) };
        // These become file names.
        let name = |key| {
            let value = header(&metadata, key)?.trim_start_matches("W/").trim_matches('"');
            (!value.is_empty() && value.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')).then_some(value)
        };
        let (Some(commit), Some(etag)) = (name("x-repo-commit"), name("x-linked-etag").or(name("etag"))) else {
            bail!("the answer for {file} names no commit or no ETag; check HF_ENDPOINT, and any proxy");
        };
        let length = header(&metadata, "content-length").filter(|_| metadata.status().is_success());
        let size = header(&metadata, "x-linked-size").or(length).and_then(|size| size.parse().ok());
        let expected = Expected { size, sha256: name("x-linked-etag").filter(|etag| etag.len() == 64) };

        let (blobs, label) = (repository.folder.join("blobs"), format!("{} {file}", repository.id));
        let lock = fs::create_dir_all(&blobs)
            .and_then(|()| waiting::lock(&repository.lock(etag), &format!("downloading {label}")))
            .with_context(|| format!("cannot write in {}; set HF_HUB_CACHE to another folder", blobs.display()))?;
        let blob = blobs.join(etag);
        if !blob.is_file() {
            // Without a lock, two processes must not write to one partial file.
            let own = lock.is_none().then(|| tempfile::tempdir_in(&blobs)).transpose()?;
            let target = own.as_ref().map_or(blob.clone(), |folder| folder.path().join(etag));
            let bar = waiting::byte_bar(label)?;
            bar.set_length(size.unwrap_or(0));
            let request = || self.signed(self.for_content.get(&url));
            let result = download::download(&request, expected, &target, &|done, _| bar.set_position(done));
            bar.finish_and_clear();
            result.with_context(|| format!("cannot download {file}"))?;
            fs::rename(target, blob)?;
        }
        Ok(Some(repository.link(revision, commit, file, etag)?))
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.token {
            Some(token) if !self.is_token_refused.get() => request.bearer_auth(token),
            _ => request,
        }
    }

    fn metadata(&self, url: &str) -> Result<Option<Response>> {
        let ask = || download::send(|| self.signed(self.for_metadata.head(url)));
        let mut response = ask()?;
        // An expired token is refused even for a public model.
        if response.status() == StatusCode::UNAUTHORIZED && self.token.is_some() && !self.is_token_refused.replace(true)
        {
            waiting::note(&format!("the Hub refused your token, which may have expired; to renew it, {SIGN_IN}"));
            response = ask()?;
        }
        let advice = if self.is_token_refused.get() { "renew your token, which the Hub refused" } else { SIGN_IN };
        match response.status().as_u16() {
            200..=399 => Ok(Some(response)),
            404 => Ok(None),
            401 | 403 if header(&response, "x-error-code") == Some("GatedRepo") => {
                bail!("the model is gated; accept its terms on its Hub page, then {advice}")
            }
            // The Hub answers alike for a private model and for none.
            401 | 403 => bail!("there is no such model, or it is private; check the spelling, or {advice}"),
            _ => bail!(Failure::Refused(response.status())),
        }
    }
}

impl Repository<'_> {
    /// The file that `huggingface_hub` locks too while it downloads a blob.
    fn lock(&self, etag: &str) -> PathBuf {
        let name = self.folder.file_name().unwrap_or_default();
        self.folder.with_file_name(".locks").join(name).join(format!("{etag}.lock"))
    }

    /// Enters a blob in the commit's snapshot, and notes which commit the revision stands for.
    fn link(&self, revision: &str, commit: &str, file: &str, etag: &str) -> io::Result<PathBuf> {
        let (path, reference) = (self.snapshot(commit).join(file), self.folder.join("refs").join(revision));
        fs::create_dir_all(self.snapshot(commit))?;
        if let Err(error) = std::os::unix::fs::symlink(format!("../../blobs/{etag}"), &path)
            && !path.is_file()
        {
            return Err(error);
        }
        if revision != commit && !fs::read_to_string(&reference).is_ok_and(|known| known == commit) {
            fs::create_dir_all(self.folder.join("refs"))?;
            fs::write(reference, commit)?;
        }
        Ok(path)
    }
}
