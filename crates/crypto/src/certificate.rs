//! Reads an X.509 certificate. Nothing here verifies one.

use std::net::Ipv4Addr;

use serde::Serialize;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;

use crate::bytes::Bytes;
use crate::fuel::Fuel;
use crate::refusal::Result;

const MAX_CERTIFICATE_BYTES: usize = 64 << 10;
const FUEL_PER_BYTE: u64 = 30;

#[derive(Serialize)]
pub(crate) struct Description {
    /// Object identifiers with their values.
    subject: Vec<(String, String)>,
    issuer: Vec<(String, String)>,
    /// As OpenSSL prints them.
    alternative_names: Vec<String>,
    /// As Node gives it: the whole structure for RSA, and otherwise only the point.
    public_key: Bytes,
    /// In seconds since 1970.
    validity: [u64; 2],
    serial_number: Bytes,
}

fn invalid(error: x509_cert::der::Error) -> String {
    format!("the certificate is not valid: {error}")
}

fn parse(der: &[u8], fuel: &mut Fuel) -> Result<Certificate> {
    if der.len() > MAX_CERTIFICATE_BYTES {
        return Err(format!("the certificate has more than {MAX_CERTIFICATE_BYTES} bytes"));
    }
    fuel.charge_each(der.len(), FUEL_PER_BYTE)?;
    Certificate::from_der(der).map_err(invalid)
}

/// Its `SubjectPublicKeyInfo`.
pub(crate) fn public_key(der: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
    parse(der, fuel)?.tbs_certificate().subject_public_key_info().to_der().map_err(invalid)
}

pub(crate) fn describe(der: &[u8], fuel: &mut Fuel) -> Result<Description> {
    let certificate = parse(der, fuel)?;
    let fields = certificate.tbs_certificate();
    let names = fields.get_extension::<SubjectAltName>().map_err(invalid)?;
    let key = fields.subject_public_key_info();
    let is_rsa = key.algorithm.oid == rsa::pkcs1::ALGORITHM_OID;
    let validity = fields.validity();
    Ok(Description {
        subject: attributes(fields.subject()),
        issuer: attributes(fields.issuer()),
        alternative_names: names.iter().flat_map(|(_, names)| &names.0).filter_map(alternative_name).collect(),
        public_key: Bytes(if is_rsa {
            key.to_der().map_err(invalid)?
        } else {
            key.subject_public_key.raw_bytes().into()
        }),
        validity: [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs()),
        serial_number: fields.serial_number().as_bytes().into(),
    })
}

fn attributes(name: &Name) -> Vec<(String, String)> {
    name.iter().map(|it| (it.oid.to_string(), String::from_utf8_lossy(it.value.value()).into_owned())).collect()
}

fn alternative_name(name: &GeneralName) -> Option<String> {
    match name {
        // A name with a comma in it must not pass for two.
        GeneralName::DnsName(name) => Some(format!("DNS:{}", name.as_str().replace(',', "\\u002c"))),
        GeneralName::IpAddress(address) => Some(format!("IP Address:{}", address_text(address.as_bytes()))),
        _ => None,
    }
}

fn address_text(address: &[u8]) -> String {
    if let Ok(octets) = <[u8; 4]>::try_from(address) {
        return Ipv4Addr::from(octets).to_string();
    }
    let groups: Vec<_> = address.as_chunks().0.iter().map(|pair| format!("{:X}", u16::from_be_bytes(*pair))).collect();
    groups.join(":")
}
