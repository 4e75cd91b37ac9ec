//! Whom TLS trusts, for requests and sockets alike.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

use super::client_cache::ClientCache;
use crate::tasks::blocking;
use crate::{ErrorKind, Fix, StepError};

/// The embedder's, if it has installed one.
pub(crate) fn crypto_provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "the other provider adds minutes of C to the build, for post-quantum key exchange")]
    let ours = rustls::crypto::ring::default_provider();
    let _ = ours.clone().install_default();
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(ours))
}

/// By the extra certificates. They are kept because the system's roots take milliseconds to read.
#[derive(Default)]
pub(super) struct TlsConfigs(ClientCache<Option<Arc<str>>, ClientConfig>);

impl TlsConfigs {
    pub(super) async fn get(&self, certificates: Option<&Arc<str>>) -> Result<ClientConfig, StepError> {
        let pem = certificates.cloned().unwrap_or_default();
        let fault = |error| StepError::new(ErrorKind::Host, format!("cannot set up TLS: {error}"));
        self.0.get_or_make(certificates.cloned(), blocking(move || build(&pem).map_err(fault))).await
    }
}

fn build(pem: &str) -> anyhow::Result<ClientConfig> {
    let provider = crypto_provider();
    let listed = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    let chains = match Verifier::new_with_extra_roots(listed.clone(), provider.clone()) {
        Ok(chains) => Some(chains),
        // A machine without root certificates can still use plain HTTP.
        Err(_) if listed.is_empty() => None,
        Err(error) => anyhow::bail!("one of the extra certificates cannot be read: {error}"),
    };
    let trust = Trust { listed, chains, provider: provider.clone() };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust)).with_no_client_auth();
    // A resumed session would tie one run's connection to another's.
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// The usual verification, and servers whose own certificate the operator has listed. Databases often make their own,
/// which name no host or call themselves an authority, and which no chain could make valid.
#[derive(Debug)]
struct Trust {
    listed: Vec<CertificateDer<'static>>,
    chains: Option<Verifier>,
    provider: Arc<CryptoProvider>,
}

fn is_out_of_date(fault: &CertificateError) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(fault, Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. })
}

/// `failure`, with the advice to trust a certificate if that could mend `cause`.
pub(super) fn with_advice(failure: StepError, cause: &Error) -> StepError {
    let lacks_trust = match cause {
        Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }) => presented.is_empty(),
        Error::InvalidCertificate(fault) => !is_out_of_date(fault),
        _ => false,
    };
    if lacks_trust { failure.with_fix(Fix::TrustCertificate) } else { failure }
}

fn verify_name_if_any(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Result<(), Error> {
    match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }))
            if presented.is_empty() =>
        {
            Ok(())
        }
        verdict => verdict,
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chains = self.chains.as_ref().ok_or(CertificateError::UnknownIssuer)?;
        match chains.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now) {
            Err(Error::InvalidCertificate(fault)) if self.listed.contains(end_entity) && !is_out_of_date(&fault) => {
                verify_name_if_any(end_entity, server_name).map(|()| ServerCertVerified::assertion())
            }
            // What a self-signed certificate usually gets, and which rustls has no words for.
            Err(Error::InvalidCertificate(CertificateError::Other(fault)))
                if fault.to_string().contains("CaUsedAsEndEntity") =>
            {
                Err(CertificateError::UnknownIssuer.into())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
