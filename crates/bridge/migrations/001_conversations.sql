CREATE TABLE bots (
    app TEXT PRIMARY KEY,
    open_id TEXT NOT NULL,
    name TEXT NOT NULL
);

-- `message` is cleared once the message has been dealt with; the id stays, to recognise a redelivery.
CREATE TABLE inbox (
    app TEXT NOT NULL,
    id TEXT NOT NULL,
    message TEXT,
    received_ms INTEGER NOT NULL,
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
