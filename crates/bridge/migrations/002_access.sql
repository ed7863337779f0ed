-- `app` is NULL for what happened with no Lark app.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    app TEXT,
    at_ms INTEGER NOT NULL,
    entry TEXT NOT NULL
);
