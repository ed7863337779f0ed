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
