//! How many messages agents may send with `lark_notify`.

use std::time::Duration;

use lark::OpenId;
use parking_lot::Mutex;
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_hours(1);

/// Members are counted as people, since a new session is theirs for the asking, and apart from everyone else.
#[derive(Clone, PartialEq)]
enum Pool {
    Session(String),
    AllSessions,
    Member(OpenId),
    MemberToOwner(OpenId),
    AllMembersToOwner,
}

impl Pool {
    fn size(&self) -> usize {
        match self {
            Self::Session(_) | Self::Member(_) => 20,
            Self::AllSessions => 60,
            Self::MemberToOwner(_) => 3,
            Self::AllMembersToOwner => 10,
        }
    }
}

#[derive(Default)]
pub struct Allowance(Mutex<Vec<(Pool, Instant)>>);

impl Allowance {
    /// Counts one message, or says how long it is until there is room for it.
    pub(super) fn spend(&self, session: &str, member: Option<&OpenId>, to_owner: bool) -> Result<(), Duration> {
        let pools = match member {
            None => vec![Pool::Session(session.into()), Pool::AllSessions],
            Some(member) if to_owner => vec![Pool::MemberToOwner(member.clone()), Pool::AllMembersToOwner],
            Some(member) => vec![Pool::Member(member.clone())],
        };
        let mut spent = self.0.lock();
        spent.retain(|(_, at)| at.elapsed() < WINDOW);
        let wait = |pool: &Pool| {
            let (_, oldest) = spent.iter().rev().filter(|(its, _)| its == pool).nth(pool.size() - 1)?;
            Some(WINDOW.saturating_sub(oldest.elapsed()))
        };
        if let Some(wait) = pools.iter().filter_map(wait).max() {
            return Err(wait);
        }
        spent.extend(pools.into_iter().map(|pool| (pool, Instant::now())));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_pool_runs_dry_by_itself_and_fills_again_in_an_hour() {
        let allowance = Allowance::default();
        let flood = |sessions: usize, members: usize, to_owner| {
            let member = |n: usize| n.checked_rem(members).map(|n| OpenId::from(format!("ou_{n}")));
            let is_sent =
                |&n: &usize| allowance.spend(&(n % sessions).to_string(), member(n).as_ref(), to_owner).is_ok();
            (0..500).filter(is_sent).count()
        };
        assert_eq!([flood(500, 1, true), flood(500, 500, true), flood(500, 1, false)], [3, 7, 20]);
        assert_eq!([flood(1, 0, true), flood(500, 0, false)], [20, 40]);
        tokio::time::advance(Duration::from_mins(45)).await;
        assert_eq!(allowance.spend("new", None, true), Err(Duration::from_mins(15)));
        tokio::time::advance(Duration::from_mins(15)).await;
        assert_eq!(flood(1, 0, true), 20);
    }
}
