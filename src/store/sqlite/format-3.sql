-- An older server names one of these columns in every read and write of a game. Without them it fails cleanly, instead
-- of making changes that the feed would never tell of.
ALTER TABLE chess_games RENAME COLUMN ended TO end_time;
ALTER TABLE chess_revisions RENAME COLUMN claim_draw TO claims_draw;

-- The events of one commit, until they are published. A note's id is higher than that of any committed before it began.
CREATE TABLE chess_notes (id INTEGER PRIMARY KEY AUTOINCREMENT, events BLOB NOT NULL) STRICT;

-- The feed, in order. A mark is random, so a number that is used again after a restore has another.
CREATE TABLE chess_batches (
    number INTEGER PRIMARY KEY,
    mark INTEGER NOT NULL,
    previous_mark INTEGER NOT NULL,
    time INTEGER NOT NULL,
    events BLOB NOT NULL
) STRICT;

-- The number and mark of the newest batch. Whoever publishes the next one holds this row's lock.
CREATE TABLE chess_feed (id INTEGER PRIMARY KEY, number INTEGER NOT NULL, mark INTEGER NOT NULL) STRICT;
INSERT INTO chess_feed VALUES (1, 0, random());

-- The tags of an import that cannot be labels, as JSON. They can be large, so they are kept apart from `setup`, and read
-- only when they are needed.
ALTER TABLE chess_games ADD COLUMN kept_tags TEXT NOT NULL DEFAULT '';

-- The revisions up to `packed_revision` are in segments, as `src/packed` writes them, and have no rows. `packed_result` is
-- set only while that is all of them.
ALTER TABLE chess_games ADD COLUMN packed_revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE chess_games ADD COLUMN packed_result TEXT;
CREATE INDEX chess_games_unpacked ON chess_games (end_time) WHERE end_time IS NOT NULL AND packed_result IS NULL;
CREATE TABLE chess_segments (
    game INTEGER NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    last_revision INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (game, last_revision)
) STRICT;

-- The same labels, without the reference to their game. That needed an index as large as the table.
ALTER TABLE chess_labels RENAME TO chess_old_labels;
CREATE TABLE chess_labels (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    game INTEGER NOT NULL,
    PRIMARY KEY (name, value, game)
) STRICT, WITHOUT ROWID;
INSERT INTO chess_labels SELECT * FROM chess_old_labels;
DROP TABLE chess_old_labels;
