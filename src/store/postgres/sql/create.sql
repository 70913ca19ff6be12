-- Stores new games, and gives the id and the key of each that was not there. Each parameter is a column of `new`.
-- `segment` is empty unless the game is stored packed, `annotations` unless it has some, and `identity` unless it comes from
-- ImportPgn. The games get their keys in the order in which they are given.
WITH new AS (
    SELECT * FROM unnest(
        $1, $2, $3, $4, $5, $6, $7,
        $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
        $18, $19, $20, $21,
        $22, $23, $24, $25, $26, $27
    ) AS new (
        id, ruleset, initial_fen, random_setup, labels, created, setup,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves,
        due, event, kept_tags, segment, annotations, identity)),
-- An id that is known to be taken is left out first, because a conflict would wait for whoever is changing its row. An
-- import's ids are new.
created AS (
    INSERT INTO chess_games (
        id, ruleset, initial_fen, random_setup, labels, created, setup,
        kept_tags_json, end_time, packed_revision, packed_result, identity)
    SELECT id, ruleset, initial_fen, random_setup, labels, created, setup,
        kept_tags,
        CASE WHEN ending <> '' THEN time END,
        CASE WHEN segment <> '' THEN revision ELSE 0 END,
        CASE WHEN segment <> '' THEN result END,
        nullif(identity, '')
    FROM new WHERE identity <> '' OR (SELECT true FROM chess_games WHERE id = new.id) IS NULL
    ON CONFLICT DO NOTHING
    RETURNING id, key),
-- Only a full join is done by hashing, under our settings. Any other would compare each game with each.
joined AS MATERIALIZED (SELECT key, new.* FROM created FULL JOIN new USING (id)),
first AS NOT MATERIALIZED (SELECT * FROM joined WHERE key IS NOT NULL),
labelled AS (
    INSERT INTO chess_labels (name, value, game)
    SELECT label.key, label.value, first.key FROM first, json_each_text(labels::json) AS label WHERE identity = ''),
stale AS (
    INSERT INTO chess_blocks AS old (block, changes, listed_changes)
    SELECT DISTINCT key >> 8, 1, 0 FROM first WHERE identity <> '' ORDER BY 1
    ON CONFLICT (block) DO UPDATE SET changes = old.changes + 1),
annotated AS (INSERT INTO chess_annotations (game, bytes) SELECT key, annotations FROM first WHERE annotations <> ''),
started AS (
    INSERT INTO chess_revisions (game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves)
    SELECT key,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves
    FROM first WHERE segment = ''),
packed AS (
    INSERT INTO chess_segments (game, last_revision, bytes) SELECT key, revision, segment FROM first WHERE segment <> ''),
timed AS (INSERT INTO chess_deadlines (game, revision, due) SELECT key, revision, due FROM first WHERE due > 0),
-- The note for the feed, in the form of store/events.rs.
noted AS (
    INSERT INTO chess_notes (events)
    SELECT string_agg(
        substr(int8send(kind), 8) || substr(int8send(game), 3) || substr(int8send(number), 6) || id,
        ''::bytea ORDER BY game, number)
    FROM (
        SELECT event, key, revision, ''::bytea FROM first
    ) AS events (kind, game, number, id)
    HAVING count(*) > 0)
SELECT id, key FROM created
