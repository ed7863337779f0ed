-- Delegation needs no Lark app, so these rows are not keyed by one.
CREATE TABLE delegations (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The first run in the same opencode session.
    thread TEXT NOT NULL,
    -- What a follow-up continues. It is the same for all runs of a thread.
    session TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
