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
