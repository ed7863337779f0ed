//! Where an app lives, and how it proves who it is.

use std::{fmt, str::FromStr};

use reqwest::Url;
use secrecy::SecretString;

#[derive(Clone, Debug)]
pub struct Credentials {
    pub app_id: String,
    pub secret: SecretString,
    pub domain: Domain,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Domain {
    #[default]
    Feishu,
    Lark,
    /// A base URL without a trailing slash, which serves every Lark host.
    Custom(String),
}

/// Does not repeat the input, which may be a misplaced secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the domain must be `feishu`, `lark`, or an http(s) base URL with no user name, query or fragment")]
pub struct InvalidDomain;

impl Domain {
    pub(crate) fn api(&self) -> &str {
        match self {
            Self::Feishu => "https://open.feishu.cn",
            Self::Lark => "https://open.larksuite.com",
            Self::Custom(base) => base,
        }
    }

    pub(crate) fn accounts(&self) -> &str {
        match self {
            Self::Feishu => "https://accounts.feishu.cn",
            Self::Lark => "https://accounts.larksuite.com",
            Self::Custom(base) => base,
        }
    }
}

impl FromStr for Domain {
    type Err = InvalidDomain;

    fn from_str(text: &str) -> Result<Self, InvalidDomain> {
        let text = text.trim().trim_end_matches('/');
        // A brand's API host stands for the brand, because registration is served by another host.
        for brand in [Self::Feishu, Self::Lark] {
            if text.eq_ignore_ascii_case(&brand.to_string()) || text.eq_ignore_ascii_case(brand.api()) {
                return Ok(brand);
            }
        }
        let url = Url::parse(text).map_err(|_| InvalidDomain)?;
        let is_base = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none();
        is_base.then(|| Self::Custom(url.as_str().trim_end_matches('/').to_owned())).ok_or(InvalidDomain)
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Feishu => "feishu",
            Self::Lark => "lark",
            Self::Custom(base) => base,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_brands_and_base_urls_however_they_are_typed() {
        for (text, shown) in [
            (" Feishu ", "feishu"),
            ("LARK/", "lark"),
            ("https://Open.LarkSuite.com/", "lark"),
            ("HTTP://LocalHost:8080/", "http://localhost:8080"),
            ("https://example.com/Lark//", "https://example.com/Lark"),
        ] {
            assert_eq!(text.parse::<Domain>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn refuses_anything_else() {
        for text in ["", "slack", "localhost:80", "ftp://example.com", "https://a:b@example.com", "http://a/?b"] {
            assert_eq!(text.parse::<Domain>(), Err(InvalidDomain), "{text}");
        }
    }
}
