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
