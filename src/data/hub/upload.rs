//! A model's folder to the Hub. hf-hub finds the token, and nothing here shows or stores it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hf_hub::progress::{Progress, ProgressEvent, ProgressHandler, UploadEvent};
use hf_hub::{HFClient, HFError, HFResult, RepoTypeModel};
use indicatif::ProgressBar;
use regex::Regex;

use super::{SIGN_IN, is_id, offline_setting};
use crate::data::waiting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Private,
    Public,
}

/// A model's repository on the Hub, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Destination(String);

impl std::str::FromStr for Destination {
    type Err = anyhow::Error;

    fn from_str(id: &str) -> Result<Self> {
        ensure!(is_id(id) && id.contains('/'), "give OWNER/NAME, in Latin letters, digits and -_.");
        Ok(Self(id.to_owned()))
    }
}

struct UploadProgress(ProgressBar);

impl ProgressHandler for UploadProgress {
    fn on_progress(&self, event: &ProgressEvent) {
        if let ProgressEvent::Upload(UploadEvent::Progress { bytes_completed, total_bytes, .. }) = event {
            self.0.set_length(*total_bytes);
            self.0.set_position(*bytes_completed);
        }
    }
}

impl Destination {
    pub fn id(&self) -> &str {
        &self.0
    }

    /// Commits the folder's files, and returns the model's address and who can see it. A new repository gets
    /// `visibility`; one that exists keeps its own, and is refused if that shows the model to more people.
    pub fn upload(&self, folder: &Path, visibility: Visibility) -> Result<(String, Visibility)> {
        self.commit(folder, visibility).with_context(|| format!("cannot push to {}", self.0))
    }

    fn commit(&self, folder: &Path, wanted: Visibility) -> Result<(String, Visibility)> {
        if let Some(setting) = offline_setting() {
            bail!("{setting} is set");
        }
        let client = HFClient::builder().retry_max_attempts(3).build().context("check HF_ENDPOINT")?;
        let address = format!("{}/{}", client.endpoint(), self.0);
        let client = hf_hub::HFClientSync::from_inner(client)?;
        let (owner, name) = hf_hub::split_id(&self.0);
        let repository = client.model(owner, name);
        let creation = || client.create_repository().repo_id(&self.0).repo_type(RepoTypeModel).exist_ok(true);
        let info = || with_retries(|| repository.info().send());
        let (address, info) = match with_retries(|| creation().private(wanted == Visibility::Private).send()) {
            Ok(created) => (created.url, info()),
            // A token may write to one repository and create none.
            Err(error) if matches!(status(&error), Some(401..=403)) => (address, info().map_err(|_| error)),
            Err(error) => return Err(explain(error)),
        };
        let is_private = info.map_err(explain)?.private == Some(true);
        ensure!(
            is_private || wanted == Visibility::Public,
            "it exists and is public; add --public to publish the model there, or choose another name"
        );
        let bar = waiting::byte_bar(self.0.clone())?;
        let upload = || repository.upload_folder().folder_path(folder).commit_message("Upload with nomolab");
        let result =
            with_retries(|| upload().progress(Progress::from(std::sync::Arc::new(UploadProgress(bar.clone())))).send());
        bar.finish_and_clear();
        result.map_err(explain)?;
        Ok((address, if is_private { Visibility::Private } else { Visibility::Public }))
    }
}

fn status(error: &HFError) -> Option<u16> {
    use HFError::{AuthRequired, Forbidden, Http, RateLimited};
    let (AuthRequired { context } | Forbidden { context } | Http { context } | RateLimited { context, .. }) = error
    else {
        return None;
    };
    Some(context.status.as_u16())
}

/// hf-hub's own retries are over within two seconds.
fn with_retries<T>(call: impl Fn() -> HFResult<T>) -> HFResult<T> {
    let mut retries = 0;
    loop {
        let result = call();
        let asked = match &result {
            Err(HFError::RateLimited { retry_after, .. }) => retry_after.map(|wait| wait.as_secs()),
            Err(error) if status(error) == Some(503) => None,
            _ => return result,
        };
        if !waiting::before_retry(retries, asked) {
            return result;
        }
        retries += 1;
    }
}

fn explain(error: HFError) -> anyhow::Error {
    let token = Regex::new(r"Bearer \S+|hf_\w{8,}").expect("a valid pattern");
    match error {
        HFError::AuthRequired { .. } => anyhow!("the Hub got no token that it accepts; {SIGN_IN}"),
        HFError::Forbidden { .. } => anyhow!("the token may not write there; check the owner, and the token's rights"),
        HFError::Request { source, .. } => {
            anyhow!("the connection failed ({}); check the network", anyhow::Error::new(source).root_cause())
        }
        // A server or a proxy may quote the request in its answer.
        other => anyhow!("{}", token.replace_all(&other.to_string(), "(token)")),
    }
}
