//! How much memory a process and its descendants hold. It takes Linux's `/proc`; elsewhere the answer is zero.

use std::fs;

/// Far more than opencode with its servers ever has.
const MAX_PROCESSES: usize = 1000;

/// Counts what the processes have allocated, not the program files that they share. Blocks.
pub fn tree_mib(root: u32) -> u64 {
    let mut pending = vec![root];
    let tree = std::iter::from_fn(|| pending.pop().inspect(|pid| pending.extend(children(*pid))));
    tree.take(MAX_PROCESSES).filter_map(allocated_kib).sum::<u64>() >> 10
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

fn allocated_kib(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
}
