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
