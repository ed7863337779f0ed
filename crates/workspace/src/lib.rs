//! A working directory: what lies inside it, and its history in git.

pub mod git;
pub mod paths;
