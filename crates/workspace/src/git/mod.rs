//! Snapshots, diffs, undo and worktrees.
