//! One file from the Hub into the cache, with the time limit and the size check that hf-hub lacks.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail};
use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFClientSync, HFError};
use indicatif::{ProgressBar, ProgressStyle};

/// Seconds without a byte after which a download is given up, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const PATIENCE: u64 = 60;
pub const SIGN_IN: &str = "set HF_TOKEN or run `hf auth login`";

static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// From now on downloads draw no progress bar, for a caller that has taken over the terminal.
pub fn hide_progress() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

/// The Hub gave no answer, as opposed to a refusal.
#[derive(Debug)]
pub struct Unreachable(pub String);

impl fmt::Display for Unreachable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unreachable {}

/// A model on the Hub. No client is made until a file is asked for.
pub struct Remote<'a> {
    id: &'a str,
    client: OnceCell<HFClientSync>,
}

impl<'a> Remote<'a> {
    pub fn new(id: &'a str) -> Self {
        Self { id, client: OnceCell::new() }
    }

    /// The file's path in the cache, or nothing if the Hub has no such file.
    pub fn download(&self, revision: &str, file: &str) -> Result<Option<PathBuf>> {
        let (owner, name) = hf_hub::split_id(self.id);
        let repository = self.client()?.model(owner, name);
        let bar = byte_bar(format!("{} {file}", self.id))?;
        let meter = Arc::new(Meter { bar: bar.clone(), size: AtomicU64::new(0) });
        let (sender, receiver) = mpsc::channel();
        let (revision, file) = (revision.to_owned(), file.to_owned());
        std::thread::spawn(move || {
            let progress = Progress::from(Arc::clone(&meter));
            let result = match repository.download_file().filename(file).revision(revision).progress(progress).send() {
                Ok(path) => keep_if_whole(&path, meter.size.load(Ordering::Relaxed)).map(|()| Some(path)),
                Err(HFError::EntryNotFound { .. }) => Ok(None),
                Err(error) => Err(explain(error)),
            };
            // Nobody listens any more if the download was given up.
            sender.send(result).ok();
        });
        let result = wait(&receiver, &bar);
        bar.finish_and_clear();
        result
    }

    fn client(&self) -> Result<&HFClientSync> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = new_client()?;
        Ok(self.client.get_or_init(|| client))
    }
}

pub fn new_client() -> Result<HFClientSync> {
    HFClient::builder().retry_max_attempts(3).build_sync().context("check HF_ENDPOINT")
}

pub fn byte_bar(label: String) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = if IS_QUIET.load(Ordering::Relaxed) { ProgressBar::hidden() } else { ProgressBar::no_length() };
    Ok(bar.with_style(style).with_message(label))
}

/// Waits for the download for as long as it keeps moving.
fn wait<T>(receiver: &mpsc::Receiver<Result<T>>, bar: &ProgressBar) -> Result<T> {
    let setting = std::env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|value| value.parse().ok());
    let seconds = setting.unwrap_or(PATIENCE);
    loop {
        let before = bar.position();
        match receiver.recv_timeout(Duration::from_secs(seconds)) {
            Ok(result) => return result,
            Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the download stopped unexpectedly"),
            Err(mpsc::RecvTimeoutError::Timeout) if bar.position() == before => {
                bail!(Unreachable(format!("nothing came for {seconds} s; try again, or raise HF_HUB_DOWNLOAD_TIMEOUT")))
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
    }
}

struct Meter {
    bar: ProgressBar,
    /// As announced by the Hub; zero if it was not.
    size: AtomicU64,
}

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => {
                self.size.store(*total_bytes, Ordering::Relaxed);
                self.bar.set_length(*total_bytes);
            }
            DownloadEvent::Progress { files } => files.iter().for_each(|it| self.bar.set_position(it.bytes_completed)),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => self.bar.set_position(*bytes_completed),
            DownloadEvent::Complete => {}
        }
    }
}

/// hf-hub stores whatever body it is sent, a proxy's error page included, and would serve it from then on.
pub(super) fn keep_if_whole(path: &Path, announced: u64) -> Result<()> {
    let size = fs::metadata(path)?.len();
    if announced != 0 && size != announced {
        let blob = fs::canonicalize(path)?;
        fs::remove_file(path)?;
        if blob.exists() {
            fs::remove_file(blob)?;
        }
        bail!("{} came with {size} bytes instead of {announced} and was discarded; try again", path.display());
    }
    Ok(())
}

fn explain(error: HFError) -> anyhow::Error {
    match error {
        HFError::AuthRequired { context } | HFError::Forbidden { context } => {
            if context.error_code.as_deref() == Some("GatedRepo") {
                anyhow!("the model is gated; accept its terms on its Hub page, then {SIGN_IN}")
            } else {
                // The Hub answers alike for a private model and for none.
                anyhow!(
                    "there is no such model, or it is private ({}); check the spelling, or {SIGN_IN}",
                    context.status
                )
            }
        }
        HFError::CacheLockTimeout { .. } => anyhow!("another program is downloading it; try again when that is done"),
        HFError::Request { source, .. } => {
            let cause = anyhow::Error::new(source).root_cause().to_string();
            Unreachable(format!("the connection failed ({cause}); check the network, or give a model's folder")).into()
        }
        other => anyhow!("{other}"),
    }
}
