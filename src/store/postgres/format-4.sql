-- An older server names one of these columns whenever it reads, starts or changes a game. Without them it fails cleanly,
-- instead of making a change that a fence has barred.
ALTER TABLE chess_revisions RENAME COLUMN claims_draw TO is_draw_claim;
ALTER TABLE chess_games RENAME COLUMN kept_tags TO kept_tags_json;

-- A call that finds nothing to change raises this. A write that was judged before then fails, and is judged again.
ALTER TABLE chess_games ADD COLUMN fence BIGINT NOT NULL DEFAULT 0;

-- The last check-in that was written: the revision that began its turn, and how many milliseconds that turn may last before
-- its player counts as having left.
ALTER TABLE chess_games ADD COLUMN present_in_turn BIGINT;
ALTER TABLE chess_games ADD COLUMN present_until BIGINT;

-- The time of the game's last revision, if that is an overruling. `end_time` stays that of its first ending.
ALTER TABLE chess_games ADD COLUMN overrule_time BIGINT;

-- The sum of the steps that servers have seen the wall clock make. Less this, it gives the unstepped time.
ALTER TABLE chess_pulse ADD COLUMN wall_steps BIGINT NOT NULL DEFAULT 0;

-- Logical replication will not update a table that has neither a key nor this.
ALTER TABLE chess_format REPLICA IDENTITY FULL;

-- No note at or below `floor` is waiting, or can still be committed. `raise-note-floor.sql` explains the other columns.
CREATE TABLE chess_note_floor (
    id BIGINT PRIMARY KEY,
    floor BIGINT NOT NULL,
    settled BIGINT NOT NULL DEFAULT 0,
    seen BIGINT NOT NULL DEFAULT 0,
    writers TEXT[] NOT NULL DEFAULT '{}'
);
INSERT INTO chess_note_floor (id, floor)
SELECT 1, coalesce((SELECT min(id) - 1 FROM chess_notes), last_value - (NOT is_called)::int) FROM chess_notes_id_seq;

-- A game's refused calls, as games/refusals/record.rs writes them. `version` is random, and new with each write. `oldest` is
-- the time of the first call.
CREATE TABLE chess_refusals (
    game BIGINT PRIMARY KEY REFERENCES chess_games ON DELETE CASCADE,
    version BIGINT NOT NULL,
    oldest BIGINT NOT NULL,
    bytes BYTEA NOT NULL
);
CREATE INDEX chess_refusals_oldest ON chess_refusals (oldest);

-- The movetext of an import that has comments, NAGs or variations, compressed.
CREATE TABLE chess_annotations (game BIGINT PRIMARY KEY REFERENCES chess_games ON DELETE CASCADE, bytes BYTEA NOT NULL)
    WITH (toast_tuple_target = 8160);

-- What ImportPgn knows a game by. Only the imports of earlier releases, whose ids begin with `pgn-`, can be doubles.
ALTER TABLE chess_games ADD COLUMN identity BYTEA;
CREATE UNIQUE INDEX chess_games_identity ON chess_games (identity, (CASE WHEN substr(id, 1, 4) = 'pgn-' THEN key ELSE 0 END))
    WHERE identity IS NOT NULL;

-- The keys among which those imports still lack their identity. A server works them out, and raises `first_game` as it goes.
CREATE TABLE chess_unidentified (last_game BIGINT PRIMARY KEY, first_game BIGINT NOT NULL);
INSERT INTO chess_unidentified SELECT max(key), min(key) FROM chess_games WHERE id >= 'pgn-' AND id < 'pgn.' HAVING count(*) > 0;

-- The index of the labels of ImportPgn's games, which store/label_blocks.rs explains. A list that fits a page is not
-- compressed, since a search reads them all.
CREATE TABLE chess_blocks (block BIGINT PRIMARY KEY, changes BIGINT NOT NULL, listed_changes BIGINT NOT NULL);
CREATE INDEX chess_blocks_stale ON chess_blocks (block) WHERE changes <> listed_changes;
CREATE TABLE chess_block_labels (
    name TEXT COLLATE "C" NOT NULL,
    block BIGINT NOT NULL,
    lines TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (name, block)
) WITH (toast_tuple_target = 8160);
CREATE INDEX chess_block_labels_block ON chess_block_labels (block);

-- A name that is erased must leave the lists in the same transaction. The second statement begins once the first has the
-- block's lock, so it also sees lists that were committed meanwhile.
CREATE FUNCTION chess_unlist_block() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %I.chess_blocks SET changes = changes + 1 WHERE block = $1', TG_TABLE_SCHEMA) USING OLD.key >> 8;
    EXECUTE format('DELETE FROM %I.chess_block_labels WHERE block = $1', TG_TABLE_SCHEMA) USING OLD.key >> 8;
    RETURN NULL;
END $$;
CREATE TRIGGER chess_game_erased AFTER DELETE OR UPDATE OF labels ON chess_games
    FOR EACH ROW WHEN (OLD.identity IS NOT NULL) EXECUTE FUNCTION chess_unlist_block();
