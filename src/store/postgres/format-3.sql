-- An older server names one of these columns in every read and write of a game. Without them it fails cleanly, instead
-- of making changes that the feed would never tell of.
ALTER TABLE chess_games RENAME COLUMN ended TO end_time;
ALTER TABLE chess_revisions RENAME COLUMN claim_draw TO claims_draw;

-- The events of one commit, until they are published. A note's id is higher than that of any committed before it began.
-- The table is often empty, and cutting it short would lock every change out for a moment.
CREATE TABLE chess_notes (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, events BYTEA NOT NULL) WITH (vacuum_truncate = false);

-- The feed, in order. A mark is random, so a number that is used again after a restore has another.
CREATE TABLE chess_batches (
    number BIGINT PRIMARY KEY,
    mark BIGINT NOT NULL,
    previous_mark BIGINT NOT NULL,
    time BIGINT NOT NULL,
    events BYTEA NOT NULL
);

-- The number and mark of the newest batch. Whoever publishes the next one holds this row's lock.
CREATE TABLE chess_feed (id BIGINT PRIMARY KEY, number BIGINT NOT NULL, mark BIGINT NOT NULL);
INSERT INTO chess_feed VALUES (1, 0, (random() * 9e18)::int8);

-- The tags of an import that cannot be labels, as JSON. They can be large, so they are kept apart from `setup`, and read
-- only when they are needed.
ALTER TABLE chess_games ADD COLUMN kept_tags TEXT NOT NULL DEFAULT '';

-- The revisions up to `packed_revision` are in segments, as `src/packed` writes them, and have no rows. `packed_result` is
-- set only while that is all of them.
ALTER TABLE chess_games ADD COLUMN packed_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE chess_games ADD COLUMN packed_result TEXT;
CREATE INDEX chess_games_unpacked ON chess_games (end_time, key) WHERE end_time IS NOT NULL AND packed_result IS NULL;
CREATE TABLE chess_segments (
    game BIGINT NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    last_revision BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (game, last_revision)
);
