//! How often a running turn's card is written. Every write is a metered call.

use std::{fmt, str::FromStr, time::Duration};

use cards::{Text, text};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(export)]
pub enum Pace {
    /// The answer appears when it is complete.
    Frugal,
    /// Brisk for the length of an ordinary answer, then ever slower.
    #[default]
    Balanced,
    /// As fast as Lark allows.
    Smooth,
}

const BRISK: Duration = Duration::from_millis(380);
const BRISK_WRITES: i32 = 22;
const SLOWING: f64 = 1.06;
const SLOWEST: Duration = Duration::from_secs(6);

impl Pace {
    pub const ALL: [Self; 3] = [Self::Smooth, Self::Balanced, Self::Frugal];

    pub fn streams_text(self) -> bool {
        self != Self::Frugal
    }

    /// The pause after this many writes. Counting writes rather than time keeps the first answer
    /// after a long, silent build as lively as any other.
    pub fn interval(self, writes: u32) -> Duration {
        match self {
            // Nine a second, which leaves the card's tenth call for the finished answer.
            Self::Smooth => Duration::from_millis(110),
            Self::Frugal => Duration::from_mins(1),
            Self::Balanced => {
                let slow_writes = (i32::try_from(writes).unwrap_or(i32::MAX) - BRISK_WRITES).clamp(0, 100);
                BRISK.mul_f64(SLOWING.powi(slow_writes)).min(SLOWEST)
            }
        }
    }
}

impl fmt::Display for Pace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Frugal => "frugal",
            Self::Balanced => "balanced",
            Self::Smooth => "smooth",
        })
    }
}

impl FromStr for Pace {
    type Err = Text;

    fn from_str(name: &str) -> Result<Self, Text> {
        Self::ALL.into_iter().find(|pace| pace.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            text!(
                "“{name}” is not a pace. Choose smooth, balanced or frugal.",
                "“{name}”不是有效的刷新节奏。请选择 smooth、balanced 或 frugal。"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes in a turn that never stops changing.
    fn writes_within(pace: Pace, span: Duration) -> usize {
        let times = (0..).scan(Duration::ZERO, |now, writes| {
            *now += pace.interval(writes);
            Some(*now)
        });
        times.take_while(|&time| time <= span).count()
    }

    #[test]
    fn the_default_pace_fits_a_free_quota() {
        assert_eq!(writes_within(Pace::Balanced, Duration::from_secs(8)), 21);
        assert!(writes_within(Pace::Balanced, Duration::from_mins(10)) < 180);
        assert_eq!(Pace::Balanced.interval(u32::MAX), SLOWEST);
    }
}
