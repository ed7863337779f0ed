//! Calls on dsh's stored sessions, models and commands.
