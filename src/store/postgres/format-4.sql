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
