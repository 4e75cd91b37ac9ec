//! The names of languages, regions, scripts and currencies.

use icu_experimental::dimension::provider::currency::displayname::CurrencyDisplaynameV1;
use icu_experimental::provider::Baked;
use icu_locale::names::{
    LanguageDisplay, LanguageIdentifierDisplayName, LanguageIdentifierDisplayNameOptions, RegionDisplayName,
    ScriptDisplayName,
};
use serde::Deserialize;
use serde_json::json;
use writeable::TryWriteable;

use crate::data::{Reply, Tag, load};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Subject {
    Language { code: Tag, dialect: bool },
    Region { code: String },
    Script { code: String },
    Currency { code: String },
}

#[derive(Deserialize)]
pub(crate) struct Request {
    locale: Tag,
    style: String,
    subject: Subject,
}

impl Request {
    /// The name, or `null`.
    pub(crate) fn answer(self) -> Reply {
        let locale = &self.locale.0;
        let is_long = self.style == "long";
        let name = match self.subject {
            Subject::Language { code, dialect } => {
                let mut options = LanguageIdentifierDisplayNameOptions::default();
                options.language_display =
                    Some(if dialect { LanguageDisplay::Dialect } else { LanguageDisplay::Standard });
                let name = if is_long {
                    LanguageIdentifierDisplayName::try_new_heavy(locale.into(), code.0.id, options)?
                } else {
                    LanguageIdentifierDisplayName::try_new_short_heavy(locale.into(), code.0.id, options)?
                };
                name.as_borrowed().try_write_to_string().ok().map(String::from)
            }
            Subject::Region { code } => {
                let find =
                    if is_long { RegionDisplayName::try_new_light } else { RegionDisplayName::try_new_short_light };
                find(locale.into(), code.parse()?).ok().map(|name| name.to_string())
            }
            Subject::Script { code } => {
                let find =
                    if is_long { ScriptDisplayName::try_new_heavy } else { ScriptDisplayName::try_new_short_heavy };
                find(locale.into(), code.parse()?).ok().map(|name| name.to_string())
            }
            Subject::Currency { code } => {
                load::<CurrencyDisplaynameV1>(&Baked, locale, &code).ok().map(|name| name.payload.get().to_string())
            }
        };
        Ok(json!(name).to_string())
    }
}
