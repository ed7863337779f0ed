//! The caller's say in what opencode does.

use std::path::PathBuf;

use async_trait::async_trait;

/// Several calls may be open at once. A call's future is dropped when opencode withdraws it or the run ends.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Called before every tool call of a guarded run, reads and searches included.
    async fn permit(&self, request: Request) -> Verdict;

    /// For each question in order, the chosen labels or a typed answer. `None` when nobody answers.
    async fn answer(&self, questions: Vec<Question>) -> Option<Vec<Vec<String>>>;
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Verdict {
    Allow,
    /// opencode is told the reason, and carries on.
    Reject(String),
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Request {
    /// opencode's name for the tool.
    pub tool: String,
    pub action: Action,
    /// What is read or edited, the root of a search, or where a command starts; never empty for those four.
    /// Absolute, with `~`, `..` and symbolic links resolved. A path that involves a link is listed both as it was
    /// named and as what it leads to, so a rule must hold for all of them.
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Action {
    Read,
    /// The [`Host::secret_files`](crate::Host::secret_files) are left out of the results.
    Search {
        pattern: String,
    },
    /// A unified diff. It is empty when opencode could not work out the change.
    Edit {
        diff: String,
    },
    Shell {
        command: String,
    },
    /// A URL to fetch, or words to search for.
    Web {
        target: String,
    },
    /// Any other tool, with its arguments as JSON.
    Other {
        input: String,
    },
}

impl Action {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Read | Self::Search { .. })
    }
}

/// A typed answer is accepted as well as the choices.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Question {
    pub header: String,
    pub text: String,
    pub choices: Vec<Choice>,
    pub multiple: bool,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Choice {
    pub label: String,
    pub description: String,
}
