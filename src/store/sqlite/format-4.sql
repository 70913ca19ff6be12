-- An older server names one of these columns whenever it reads, starts or changes a game. Without them it fails cleanly,
-- instead of making a change that a fence has barred.
ALTER TABLE chess_revisions RENAME COLUMN claims_draw TO is_draw_claim;
ALTER TABLE chess_games RENAME COLUMN kept_tags TO kept_tags_json;

-- A call that finds nothing to change raises this. A write that was judged before then fails, and is judged again.
ALTER TABLE chess_games ADD COLUMN fence INTEGER NOT NULL DEFAULT 0;

-- The last check-in that was written: the revision that began its turn, and how many milliseconds that turn may last before
-- its player counts as having left.
ALTER TABLE chess_games ADD COLUMN present_in_turn INTEGER;
ALTER TABLE chess_games ADD COLUMN present_until INTEGER;

-- The time of the game's last revision, if that is an overruling. `end_time` stays that of its first ending.
ALTER TABLE chess_games ADD COLUMN overrule_time INTEGER;

-- The sum of the steps that servers have seen the wall clock make. Less this, it gives the unstepped time.
ALTER TABLE chess_pulse ADD COLUMN wall_steps INTEGER NOT NULL DEFAULT 0;

-- A game's refused calls, as games/refusals/record.rs writes them. `version` is random, and new with each write. `oldest` is
-- the time of the first call.
CREATE TABLE chess_refusals (
    game INTEGER PRIMARY KEY REFERENCES chess_games ON DELETE CASCADE,
    version INTEGER NOT NULL,
    oldest INTEGER NOT NULL,
    bytes BLOB NOT NULL
) STRICT;
CREATE INDEX chess_refusals_oldest ON chess_refusals (oldest);

-- The movetext of an import that has comments, NAGs or variations, compressed.
CREATE TABLE chess_annotations (game INTEGER PRIMARY KEY REFERENCES chess_games ON DELETE CASCADE, bytes BLOB NOT NULL) STRICT;

-- What ImportPgn knows a game by. Only the imports of earlier releases, whose ids begin with `pgn-`, can be doubles.
ALTER TABLE chess_games ADD COLUMN identity BLOB;
CREATE UNIQUE INDEX chess_games_identity ON chess_games (identity, CASE WHEN substr(id, 1, 4) = 'pgn-' THEN key ELSE 0 END)
    WHERE identity IS NOT NULL;

-- The keys among which those imports still lack their identity. A server works them out, and raises `first_game` as it goes.
CREATE TABLE chess_unidentified (last_game INTEGER PRIMARY KEY, first_game INTEGER NOT NULL) STRICT;
INSERT INTO chess_unidentified SELECT max(key), min(key) FROM chess_games WHERE id >= 'pgn-' AND id < 'pgn.' HAVING count(*) > 0;

-- The index of the labels of ImportPgn's games, which store/label_blocks.rs explains.
CREATE TABLE chess_blocks (block INTEGER PRIMARY KEY, changes INTEGER NOT NULL, listed_changes INTEGER NOT NULL) STRICT;
CREATE INDEX chess_blocks_stale ON chess_blocks (block) WHERE changes <> listed_changes;
CREATE TABLE chess_block_labels (name TEXT NOT NULL, block INTEGER NOT NULL, lines TEXT NOT NULL, UNIQUE (name, block)) STRICT;
CREATE INDEX chess_block_labels_block ON chess_block_labels (block);

-- A name that is erased must leave the lists in the same transaction.
CREATE TRIGGER chess_game_deleted AFTER DELETE ON chess_games WHEN old.identity IS NOT NULL BEGIN
    UPDATE chess_blocks SET changes = changes + 1 WHERE block = old.key >> 8;
    DELETE FROM chess_block_labels WHERE block = old.key >> 8;
END;
CREATE TRIGGER chess_game_relabelled AFTER UPDATE OF labels ON chess_games WHEN old.identity IS NOT NULL BEGIN
    UPDATE chess_blocks SET changes = changes + 1 WHERE block = old.key >> 8;
    DELETE FROM chess_block_labels WHERE block = old.key >> 8;
END;
