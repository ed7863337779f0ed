//! Every accepted message gets its whole answer once, or a visible reason why not.
//!
//! The real plugin runs against the simulated Feishu, with a script in the place of dsh.

mod chaos;
mod dsh;
mod intake;
mod long_runs;
mod refusals;
mod restarts;
mod rig;
