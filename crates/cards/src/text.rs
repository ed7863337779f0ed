//! Words for people, always in both languages.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Plain text in English and Chinese. Each reader's Lark client picks one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Text {
    pub en: String,
    pub zh: String,
}

/// Builds a [`Text`] from two format strings, so that a missing translation does not compile.
/// Arguments after them are [`Text`]s, and each language takes its own half.
#[macro_export]
macro_rules! text {
    ($en:literal, $zh:literal $(, $part:expr)* $(,)?) => {
        $crate::Text { en: format!($en $(, $part.en)*), zh: format!($zh $(, $part.zh)*) }
    };
}

impl Text {
    /// Names, paths and the like, which read the same in every language.
    pub fn verbatim(text: impl Into<String>) -> Self {
        let en = text.into();
        Self { zh: en.clone(), en }
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self { en: change(&self.en), zh: change(&self.zh) }
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let (en, zh): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.en, part.zh)).unzip();
        Self { en: en.join(separator), zh: zh.join(separator) }
    }

    /// Both languages at once, for plain messages, which cannot be localized.
    pub fn both(&self) -> String {
        if self.en == self.zh { self.en.clone() } else { format!("{}\n{}", self.en, self.zh) }
    }
}

/// One line of at most `limit` characters, with an ellipsis where something was left out.
pub fn clip(text: &str, limit: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

pub fn duration(span: Duration) -> Text {
    let total = span.as_secs();
    let (hours, minutes, seconds) = (total / 3600, total / 60 % 60, total % 60);
    let exact = span.as_secs_f64();
    match total {
        0..10 => text!("{exact:.1} s", "{exact:.1} 秒"),
        10..60 => text!("{seconds} s", "{seconds} 秒"),
        60..3600 if seconds == 0 => text!("{minutes} min", "{minutes} 分钟"),
        60..3600 => text!("{minutes} min {seconds} s", "{minutes} 分 {seconds} 秒"),
        _ if minutes == 0 => text!("{hours} h", "{hours} 小时"),
        _ => text!("{hours} h {minutes} min", "{hours} 小时 {minutes} 分钟"),
    }
}

/// A count at a glance: 950, 1.2k, 3.4M.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..1_000_000 => format!("{}.{}k", number / 1000, number / 100 % 10),
        _ => format!("{}.{}M", number / 1_000_000, number / 100_000 % 10),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_gives_one_line_within_the_limit() {
        assert_eq!(clip("  cargo\n  test ", 10), "cargo test");
        assert_eq!(clip("构建日志已经太长", 5), "构建日志…");
    }

    #[test]
    fn durations_and_counts_read_at_a_glance() {
        let read = |ms| duration(Duration::from_millis(ms)).en;
        assert_eq!([8240, 45_000, 600_000, 125_000].map(read), ["8.2 s", "45 s", "10 min", "2 min 5 s"]);
        assert_eq!([7_200_000, 7_260_000].map(read), ["2 h", "2 h 1 min"]);
        assert_eq!([950, 1250, 3_400_000].map(count), ["950", "1.2k", "3.4M"]);
    }
}
