//! Objects under a prefix of an S3 bucket. The operator chose the server, so the network policy does not apply.

use std::sync::Arc;
use std::time::Duration;

use futures::TryFutureExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path;
use object_store::{
    Attribute, Certificate, ClientOptions, Error, ObjectStore, ObjectStoreExt, PutOptions, RetryConfig,
};

use super::{Key, Object, Operation, failure, not_found};
use crate::host::client_cache::ClientCache;
use crate::host::tls::crypto_provider;
use crate::tasks::blocking;
use crate::{ErrorKind, StepError};

const MAX_RETRIES: usize = 3;

/// By the bucket's name and the extra certificates.
#[derive(Default)]
pub(in crate::host) struct Buckets(ClientCache<Setup, AmazonS3>);

type Setup = (String, Option<Arc<str>>);

pub(in crate::host) struct Bucket {
    client: AmazonS3,
    /// Empty, or with a `/` at its end.
    prefix: String,
}

impl Buckets {
    pub(in crate::host) async fn get(
        &self,
        name: &str,
        prefix: &str,
        certificates: Option<&Arc<str>>,
    ) -> Result<Bucket, StepError> {
        let setup = (name.to_owned(), certificates.cloned());
        let (name, pem) = (name.to_owned(), certificates.cloned().unwrap_or_default());
        let client = self.0.get_or_make(setup, blocking(move || connect(&name, &pem))).await?;
        Ok(Bucket { client, prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}/") } })
    }
}

fn connect(name: &str, pem: &str) -> Result<AmazonS3, StepError> {
    let fault = |why: String| StepError::new(ErrorKind::Host, format!("cannot use the bucket {name}: {why}"));
    // The client takes the process's provider, which this installs.
    crypto_provider();
    let builder = AmazonS3Builder::from_env().with_bucket_name(name);
    // Without keys the library would ask the machine's metadata service, and act with the machine's own rights.
    if builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_none() {
        return Err(fault("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY where stepbox runs".to_owned()));
    }
    let certificates = Certificate::from_pem_bundle(pem.as_bytes()).map_err(|error| fault(error.to_string()))?;
    // An endpoint is plain HTTP only if the operator wrote it so. The step's own timeout bounds a request.
    let options = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
    let options = certificates.into_iter().fold(options, ClientOptions::with_root_certificate);
    let retry = RetryConfig { max_retries: MAX_RETRIES, retry_timeout: Duration::from_secs(30), ..Default::default() };
    // Not every server has the bulk form.
    let builder = builder.with_client_options(options).with_retry(retry).with_disable_bulk_delete(true);
    builder.build().map_err(|error| fault(error.to_string()))
}

impl Bucket {
    /// Only a read gives an object.
    pub(in crate::host) async fn perform(&self, key: &Key, operation: Operation) -> Result<Option<Object>, StepError> {
        let is_read = matches!(operation, Operation::Read);
        self.request(key, operation).await.map_err(|error| match error {
            Error::NotFound { source, .. } if is_read && !source.to_string().contains("NoSuchBucket") => not_found(key),
            error => failed_at(key, &error),
        })
    }

    async fn request(&self, key: &Key, operation: Operation) -> object_store::Result<Option<Object>> {
        let path = Path::parse(format!("{}{}", self.prefix, key.0))?;
        match operation {
            Operation::Read => {
                let found = self.client.get(&path).await?;
                let size = found.meta.size;
                let key = key.clone();
                let content = Box::pin(found.bytes().map_err(move |error| failed_at(&key, &error)));
                Ok(Some(Object { size, content }))
            }
            Operation::Write { content, content_type, content_disposition } => {
                let given =
                    [(Attribute::ContentType, content_type), (Attribute::ContentDisposition, content_disposition)];
                let attributes = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
                self.client.put_opts(&path, content.into(), PutOptions { attributes, ..Default::default() }).await?;
                Ok(None)
            }
            Operation::Delete => self.client.delete(&path).await.map(|()| None),
        }
    }
}

fn failed_at(key: &Key, error: &Error) -> StepError {
    failure(format!("the S3 bucket failed at `{}`: {}", key.0, brief(error)))
}

/// A server's answer can repeat the request with its key id and session token, so a step gets only its code.
fn brief(error: &Error) -> String {
    let text = error.to_string();
    let (said, answer) = text.split_once('<').unwrap_or((&text, ""));
    let code = answer.split_once("Code>").and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
    format!("{} {code}", said.trim_end()).trim_end().to_owned()
}
