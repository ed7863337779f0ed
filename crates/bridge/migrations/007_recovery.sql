-- Metered calls, by the local date.
CREATE TABLE calls (
    app TEXT NOT NULL,
    day TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (app, day)
);
