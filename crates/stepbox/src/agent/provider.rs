//! An agent's `provider`: the model, where it is served, and how to sign in.

use serde_json::Value;
use stepbox_flow::{is_blank, unread_fields};
use url::Url;

use super::conversation::NO_REASONING;
use super::endpoint::{Api, Endpoint};
use super::kind::Kind;
use super::wire::anthropic;
use crate::{ErrorKind, StepError};

const FIELDS: [&str; 4] = ["kind", "resource", "model", "reasoning_effort"];
const TEXT_SETTINGS: [&str; 5] = ["api_key", "apiKey", "base_url", "baseUrl", "organization_id"];
/// Windmill's forms write these with an empty value where they are not used.
const OFTEN_EMPTY: [&str; 5] = ["enable_1M_context", "enable_1m_context", "region", "token_url", "user"];
const AZURE_DOMAINS: [&str; 5] = [".azure.com", ".azure.us", ".azure.cn", ".azure-api.net", ".azure-api.cn"];

#[derive(Clone)]
pub(super) struct Provider {
    pub(super) kind: Kind,
    pub(super) model: String,
    pub(super) reasoning_effort: Option<String>,
    /// Without a slash at its end, and without its query.
    base: String,
    /// Empty, or with its question mark.
    query: String,
    key: Option<String>,
    organization: Option<String>,
    /// The resource's own, with names in lower case.
    headers: Vec<(String, String)>,
}

fn wrong(why: &str) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("the agent's `provider` {why}"))
}

/// An error names a header and never shows its value, which may be a secret.
fn headers_of(resource: &Value) -> Result<Vec<(String, String)>, StepError> {
    let header = |(name, value): (&String, &Value)| match value {
        Value::String(text) => Ok((name.to_ascii_lowercase(), text.clone())),
        Value::Number(_) | Value::Bool(_) => Ok((name.to_ascii_lowercase(), value.to_string())),
        _ => Err(wrong(&format!("has a resource whose header `{name}` is not text"))),
    };
    match &resource["headers"] {
        Value::Object(headers) => headers.iter().filter(|(_, value)| !value.is_null()).map(header).collect(),
        other if is_blank(other) => Ok(Vec::new()),
        _ => Err(wrong("has a resource whose `headers` is not a mapping of names to text")),
    }
}

/// The HTTP client drops these from any request.
fn is_of_connection(header: &str) -> bool {
    header.starts_with("proxy-")
        || header.ends_with("-encoding") && header != "content-encoding"
        || matches!(header, "connection" | "content-length" | "expect" | "host" | "keep-alive" | "te" | "upgrade")
}

/// A warning for each field of `provider` or of its resource that has no effect. Any field may be missing.
pub(super) fn review(provider: &Value) -> Result<Vec<String>, StepError> {
    provider["kind"].as_str().map(Kind::named).transpose()?;
    let (resource, mut warnings) = (&provider["resource"], Vec::new());
    for name in unread_fields(provider, &FIELDS, &[]) {
        warnings.push(format!("stepbox ignores the field `{name}` of the `provider`"));
    }
    if !provider["reasoning_effort"].is_string() && !provider["reasoning_effort"].is_null() {
        warnings.push("the provider's `reasoning_effort` is not text, so it is ignored".to_owned());
    }
    if !resource.is_object() && !is_blank(resource) {
        warnings.push("the provider's `resource` is not a mapping, so it is ignored; write $res:PATH".to_owned());
    }
    for name in unread_fields(resource, &[&TEXT_SETTINGS[..], &["headers"]].concat(), &OFTEN_EMPTY) {
        if name != "platform" || !["", "standard"].iter().any(|usual| resource[name] == *usual) {
            warnings.push(format!("stepbox ignores the field `{name}` of the provider's resource"));
        }
    }
    for name in TEXT_SETTINGS.into_iter().filter(|name| !resource[name].is_string() && !resource[name].is_null()) {
        warnings.push(format!("the `{name}` of the provider's resource is not text, so it is ignored"));
    }
    for (name, _) in headers_of(resource)?.into_iter().filter(|(name, _)| is_of_connection(name)) {
        warnings.push(format!("the header `{name}` of the provider's resource is not sent, since HTTP itself sets it"));
    }
    Ok(warnings)
}

fn is_on_azure(base: &str) -> bool {
    let is_azure = |url: Url| url.domain().is_some_and(|host| AZURE_DOMAINS.iter().any(|it| host.ends_with(it)));
    base.contains("/openai/deployments") || Url::parse(base).is_ok_and(is_azure)
}

/// The address of the Azure resource, if `base` has one of the forms in which people copy it.
fn azure_root(base: &str) -> Option<&str> {
    let endings = ["/openai/v1", "/openai", "/anthropic/v1", "/anthropic", "/models"];
    let is_bare = base.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
    (base.split_once("/openai/deployments").map(|(root, _)| root))
        .or_else(|| endings.iter().find_map(|ending| base.strip_suffix(ending)))
        .or(is_bare.then_some(base))
}

impl Provider {
    /// `provider` is `{kind, resource, model}`, with its references resolved.
    pub(super) fn new(provider: &Value) -> Result<Self, StepError> {
        let named = provider["kind"].as_str().ok_or_else(|| wrong("must be {kind, resource, model}"))?;
        let ((kind, usual_base), resource) = (Kind::named(named)?, &provider["resource"]);
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let setting = |names: &[&str]| names.iter().find_map(|name| text(&resource[name]));
        let written = setting(&["base_url", "baseUrl"]).unwrap_or_else(|| usual_base.to_owned());
        let (base, query) = written.split_at(written.find('?').unwrap_or(written.len()));
        let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
        if base.is_empty() {
            return Err(wrong("needs a resource with a `base_url`"));
        }
        Ok(Self {
            kind,
            model: provider["model"].as_str().ok_or_else(|| wrong("needs a `model`"))?.to_owned(),
            reasoning_effort: text(&provider["reasoning_effort"]),
            base: base.to_owned(),
            query: query.to_owned(),
            key: setting(&["api_key", "apiKey"]),
            organization: setting(&["organization_id"]),
            headers: headers_of(resource)?,
        })
    }

    /// Whether it would refuse a temperature beside its `reasoning_effort`.
    pub(super) fn excludes_temperature(&self) -> bool {
        let reasons = self.reasoning_effort.as_ref().is_some_and(|effort| effort != NO_REASONING);
        reasons && (self.kind.speaks_anthropic(&self.model) || self.kind == Kind::Mistral)
    }

    /// Whether it is of the kind `openai`, at an address that is neither OpenAI's nor Azure's.
    pub(super) fn imitates_openai(&self) -> bool {
        let is_openais = Kind::named("openai").is_ok_and(|(_, usual_base)| self.base == usual_base);
        self.kind == Kind::OpenAi && !is_openais && !is_on_azure(&self.base)
    }

    /// Where to ask, in order. The next one is tried if the server does not serve one.
    ///
    /// The last is `base_url` as it is written, so a gateway that has only chat completions keeps working.
    pub(super) fn endpoints(&self) -> Vec<Endpoint> {
        // At an address that ends in `/v1`, Azure behaves as OpenAI does.
        let is_azure = self.kind.is_azure()
            || (self.kind == Kind::OpenAi && is_on_azure(&self.base) && !self.base.ends_with("/v1"));
        // A query holds the `api-version` of one of Azure's older routes, which is then meant.
        let root = azure_root(&self.base).filter(|_| is_azure && self.query.is_empty());
        if self.kind.speaks_anthropic(&self.model) {
            let base = root.map_or_else(|| self.base.clone(), |root| format!("{root}/anthropic"));
            return vec![self.endpoint(Api::Anthropic, self.kind, &base)];
        }
        let base = match root {
            Some(root) => format!("{root}/openai/v1"),
            // Windmill's resources have the address of Google's own API.
            None if self.kind == Kind::Google && self.base.ends_with("/v1beta") => format!("{}/openai", self.base),
            None => self.base.clone(),
        };
        let kind = if is_azure && self.kind == Kind::OpenAi { Kind::AzureOpenAi } else { self.kind };
        let mut endpoints = Vec::new();
        if matches!(kind, Kind::OpenAi | Kind::AzureOpenAi) && self.query.is_empty() {
            endpoints.push(self.endpoint(Api::Responses, kind, &base));
        }
        endpoints.push(self.endpoint(Api::Chat, kind, &base));
        if base != self.base {
            endpoints.push(self.endpoint(Api::Chat, self.kind, &self.base));
        }
        endpoints
    }

    /// Where and how the first release asked.
    pub(super) fn first_endpoint(&self) -> Endpoint {
        let api = if self.kind == Kind::Anthropic { Api::Anthropic } else { Api::FirstChat };
        Self { headers: Vec::new(), ..self.clone() }.endpoint(api, self.kind, &self.base)
    }

    fn endpoint(&self, api: Api, kind: Kind, base: &str) -> Endpoint {
        let mut headers = vec![("content-type", "application/json".to_owned())];
        headers.extend(self.key.clone().map(|key| match api {
            Api::Anthropic => ("x-api-key", key),
            _ if kind.is_azure() => ("api-key", key),
            _ => ("authorization", format!("Bearer {key}")),
        }));
        headers.extend(self.organization.clone().map(|id| ("openai-organization", id)));
        headers.extend((api == Api::Anthropic).then(|| ("anthropic-version", anthropic::VERSION.to_owned())));
        headers.retain(|(name, _)| self.headers.iter().all(|(own, _)| own != name));
        let usual = headers.into_iter().map(|(name, value)| (name.to_owned(), value));
        let url = match api {
            Api::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Api::Chat | Api::FirstChat => format!("{base}/chat/completions"),
            Api::Responses => format!("{base}/responses"),
        };
        Endpoint { api, kind, url: url + &self.query, headers: usual.chain(self.headers.clone()).collect() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The first URL, and the header that has the key.
    fn first(kind: &str, model: &str, base: &str) -> (String, String) {
        let provider = json!({"kind": kind, "model": model, "resource": {"base_url": base, "api_key": "k"}});
        let endpoint = Provider::new(&provider).unwrap().endpoints().remove(0);
        (endpoint.url, endpoint.headers[1].0.clone())
    }

    #[test]
    fn every_form_of_an_azure_address_leads_to_its_v1_routes() {
        let root = "https://shop.openai.azure.com";
        for path in ["", "/", "/openai", "/openai/deployments", "/openai/deployments/gpt", "/openai/v1/"] {
            let base = format!("{root}{path}");
            let at = |path: &str, header: &str| (format!("{root}{path}"), header.to_owned());
            assert_eq!(first("azure_openai", "m", &base), at("/openai/v1/responses", "api-key"));
            assert_eq!(first("azure_foundry", "m", &base), at("/openai/v1/chat/completions", "api-key"));
            assert_eq!(first("azure_foundry", "Claude-x", &base), at("/anthropic/v1/messages", "x-api-key"));
            assert_eq!(first("openai", "m", &base).0, format!("{root}/openai/v1/responses"));
        }
    }

    #[test]
    fn other_addresses_are_used_as_they_are_written() {
        let dated = "https://shop.openai.azure.com/openai/deployments/gpt/chat/completions?api-version=2024-10-21";
        assert_eq!(first("azure_openai", "m", dated).0, dated);
        let gateway = first("openai", "m", "https://gateway.example/openai");
        assert_eq!(gateway, ("https://gateway.example/openai/responses".to_owned(), "authorization".to_owned()));
        assert_eq!(first("openai", "m", "").0, "https://api.openai.com/v1/responses");
    }
}
