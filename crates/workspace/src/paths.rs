//! Which paths lie inside a workspace, and which of those are protected.
