-- Changes the header of a finished game, whose key is $1 and whose last revision is $2.
WITH relabelled AS (
    UPDATE chess_games SET labels = $4, setup = $5, kept_tags_json = $6, ruleset = $7, initial_fen = $8
    WHERE key = $1 AND setup = $3 AND fence = $9 AND end_time IS NOT NULL
    RETURNING key, id, labels),
unlabelled AS (
    DELETE FROM chess_labels USING relabelled WHERE game = key AND value IS DISTINCT FROM labels::json ->> name),
labelled AS (
    INSERT INTO chess_labels (name, value, game)
    SELECT label.key, label.value, relabelled.key FROM relabelled, json_each_text(labels::json) AS label
    ON CONFLICT DO NOTHING),
-- The note for the feed, in the form of store/events.rs.
noted AS (
    INSERT INTO chess_notes (events)
    SELECT string_agg(
        substr(int8send(kind), 8) || substr(int8send(game), 3) || substr(int8send(number), 6) || id,
        ''::bytea ORDER BY game, number)
    FROM (
        SELECT 4::int8, key, $2, ''::bytea FROM relabelled
    ) AS events (kind, game, number, id)
    HAVING count(*) > 0)
SELECT key, id FROM relabelled
