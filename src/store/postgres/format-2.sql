-- A server of format 1 names this column in every read and write of a game. Without it such a server fails cleanly,
-- instead of adding moves with no clock or reading taken-back moves as if they stood.
ALTER TABLE chess_revisions RENAME COLUMN recent_moves TO window_moves;

-- Words of the form name=value, for what most rows do not have: time controls, clocks and offers.
ALTER TABLE chess_games ADD COLUMN setup TEXT NOT NULL DEFAULT '';
ALTER TABLE chess_revisions ADD COLUMN details TEXT NOT NULL DEFAULT '';

-- One row for each game whose clock runs. The game must be looked at when it is `due`. That may be early, since a move
-- changes it only to bring it forward, which spares most moves a change to the index.
-- Each change also writes its `revision`, so that putting `due` off cannot overlook a change that commits meanwhile.
CREATE TABLE chess_deadlines (
    game BIGINT PRIMARY KEY REFERENCES chess_games ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    due BIGINT NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX chess_deadlines_due ON chess_deadlines (due, game);

-- While a clock runs, servers keep writing the time here. A long gap between two writes is an outage.
-- The key is for logical replication, which will not update a table that has none.
CREATE TABLE chess_pulse (id BIGINT PRIMARY KEY, time BIGINT NOT NULL, previous BIGINT NOT NULL);
INSERT INTO chess_pulse VALUES (1, 0, 0);
CREATE TABLE chess_outages (ended BIGINT PRIMARY KEY, began BIGINT NOT NULL);
