-- Names the directory under snapshots/ that holds a workspace's snapshots.
CREATE TABLE histories (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    location TEXT NOT NULL,
    PRIMARY KEY (app, id)
);

-- What a turn or an undo changed. The record has no closing snapshot while its turn runs.
CREATE TABLE changes (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    place TEXT NOT NULL,
    record TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    PRIMARY KEY (app, id)
);
CREATE INDEX changes_by_place ON changes (app, place);

-- What happened to a session's files behind its agent's back, until its next message says so.
CREATE TABLE news (
    app TEXT NOT NULL,
    session TEXT NOT NULL,
    words TEXT NOT NULL
);

CREATE TABLE worktrees (
    app TEXT NOT NULL,
    top TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, top)
);
