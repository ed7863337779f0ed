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
