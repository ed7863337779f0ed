//! Lenient reading of Lark's JSON, where any field may be missing, null or empty.

use serde_json::Value;

pub(crate) trait Lenient {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The array, or an empty one.
    fn list(&self) -> &[Value];
    /// A whole number, which Lark often writes as a string.
    fn integer<T: TryFrom<i64>>(&self) -> Option<T>;

    /// The string, unless it is missing or empty.
    fn filled<'a, T: From<&'a str>>(&'a self) -> Option<T> {
        Some(self.text()).filter(|text| !text.is_empty()).map(T::from)
    }
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn integer<T: TryFrom<i64>>(&self) -> Option<T> {
        self.as_i64().or_else(|| self.text().parse().ok())?.try_into().ok()
    }
}
