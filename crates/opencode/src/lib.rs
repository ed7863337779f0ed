//! ACP client for opencode.
