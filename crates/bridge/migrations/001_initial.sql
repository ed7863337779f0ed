CREATE TABLE bots (
    app TEXT PRIMARY KEY,
    open_id TEXT NOT NULL,
    name TEXT NOT NULL,
    checked_ms INTEGER NOT NULL DEFAULT 0
);

-- `message` is cleared once the message has been dealt with; the id stays, to recognise a redelivery.
CREATE TABLE inbox (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    message TEXT,
    received_ms INTEGER NOT NULL,
    -- An open message that is too old to run unasked.
    late INTEGER NOT NULL DEFAULT 0,
    UNIQUE (app, id)
);
CREATE INDEX inbox_open ON inbox (app) WHERE message IS NOT NULL;

CREATE TABLE conversations (
    app TEXT NOT NULL,
    place TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, place)
);

-- A turn whose cards have not all arrived yet.
CREATE TABLE replies (
    id TEXT PRIMARY KEY,
    app TEXT NOT NULL,
    head TEXT NOT NULL,
    view TEXT NOT NULL,
    sheets TEXT NOT NULL
);

CREATE TABLE notices (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    address TEXT NOT NULL,
    card TEXT NOT NULL,
    plain TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    delivered_revision INTEGER NOT NULL DEFAULT 0,
    message_id TEXT,
    created_ms INTEGER NOT NULL,
    UNIQUE (app, id)
);
CREATE INDEX notices_pending ON notices (app) WHERE delivered_revision < revision;

-- `app` is NULL for what happened with no Lark app.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    app TEXT,
    at_ms INTEGER NOT NULL,
    entry TEXT NOT NULL
);

CREATE TABLE people (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, id)
);

CREATE TABLE groups (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (app, id)
);

-- Who is behind work that acts later. It is dsh's work, and stays limited when the Lark app is gone.
CREATE TABLE speakers (
    work TEXT PRIMARY KEY,
    speakers TEXT NOT NULL,
    expires_ms INTEGER
);

-- A card that may still show its buttons, and what it must say if this run ends before it does.
CREATE TABLE decision_cards (
    app TEXT NOT NULL,
    notice TEXT NOT NULL,
    closed TEXT NOT NULL,
    PRIMARY KEY (app, notice)
);

-- What Always allow has granted. It belongs to a dsh session, with or without a Lark app.
CREATE TABLE allow_rules (
    session TEXT NOT NULL,
    rule TEXT NOT NULL,
    granted_ms INTEGER NOT NULL,
    PRIMARY KEY (session, rule)
);

-- Files, pictures and forwards that came without words. `question` is the message that took one along.
CREATE TABLE held (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    message TEXT NOT NULL,
    question TEXT,
    UNIQUE (app, id)
);

-- The clean-up removes only what is listed here, whichever app saved it.
CREATE TABLE downloads (
    path TEXT PRIMARY KEY,
    saved_ms INTEGER NOT NULL
);

CREATE TABLE workspaces (
    app TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (app, name)
);

-- What /resume lists, so that it never has to read dsh's logs.
CREATE TABLE session_catalog (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (app, id)
);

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

-- Metered calls, by the local date.
CREATE TABLE calls (
    app TEXT NOT NULL,
    day TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (app, day)
);

-- `brand` is set for an app that was found on the other host than the settings name.
CREATE TABLE brands (
    app TEXT PRIMARY KEY,
    brand TEXT NOT NULL
);

-- The link was certainly up at this time.
CREATE TABLE links (
    app TEXT PRIMARY KEY,
    heard_ms INTEGER NOT NULL
);

-- Where people talk to the bot. Messages from `gap_ms` on may have been missed; `gaps` counts the occasions.
CREATE TABLE places (
    app TEXT NOT NULL,
    place TEXT NOT NULL,
    active_ms INTEGER NOT NULL,
    gap_ms INTEGER,
    gaps INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (app, place)
);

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

-- What the last card of a turn that was cut off becomes once Continue has been pressed.
CREATE TABLE continued_cards (
    app TEXT NOT NULL,
    turn_message TEXT NOT NULL,
    -- JSON: the card's id, or null for a card that was sent whole.
    entity TEXT NOT NULL,
    card TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    PRIMARY KEY (app, turn_message)
);
