-- Metered calls, by the local date.
CREATE TABLE calls (
    app TEXT NOT NULL,
    day TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (app, day)
);

-- An open message that is too old to run unasked.
ALTER TABLE inbox ADD COLUMN late INTEGER NOT NULL DEFAULT 0;

-- `brand` is set for an app that was found on the other host than the settings name.
ALTER TABLE bots ADD COLUMN checked_ms INTEGER NOT NULL DEFAULT 0;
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
