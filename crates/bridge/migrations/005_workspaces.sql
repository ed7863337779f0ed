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
