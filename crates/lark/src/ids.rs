//! Lark's identifiers, a type for each.

use std::{fmt, ops::Deref};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }
    };
}

id! {
    /// A message (`om_…`). It stays the same when the event is delivered again.
    MessageId
}
id! {
    /// A group or a direct chat (`oc_…`).
    ChatId
}
id! {
    /// A person or a bot (`ou_…`), as one app knows them: it differs in every app.
    OpenId
}
id! {
    /// A thread or topic (`omt_…`).
    ThreadId
}
id! {
    /// A card entity, which only the app that made it can write to.
    CardId
}

/// Encodes an id so that it holds no separator of a URL or a file path.
pub(crate) fn escape(id: &str) -> impl fmt::Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    utf8_percent_encode(id, ESCAPED)
}
