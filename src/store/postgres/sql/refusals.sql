-- Writes the rows of refusals that still have the version `follows`, which is 0 for no row. Empty bytes delete one. A game
-- or a row that is locked is left for later, and only a new row needs its game's lock.
WITH new AS (SELECT * FROM unnest($1, $2, $3, $4, $5) AS new (key, follows, new_version, new_oldest, new_bytes)),
free AS (
    SELECT new.* FROM new,
        LATERAL (SELECT FROM chess_refusals WHERE game = key AND version = follows FOR UPDATE SKIP LOCKED) AS locked),
inserted AS (
    INSERT INTO chess_refusals (game, version, oldest, bytes)
    SELECT key, new_version, new_oldest, new_bytes
    FROM new, LATERAL (SELECT FROM chess_games WHERE key = new.key AND follows = 0 FOR KEY SHARE SKIP LOCKED) AS locked
    ORDER BY key
    ON CONFLICT DO NOTHING
    RETURNING game),
updated AS (
    UPDATE chess_refusals SET version = new_version, oldest = new_oldest, bytes = new_bytes
    FROM free WHERE game = key AND new_bytes <> ''
    RETURNING game),
deleted AS (DELETE FROM chess_refusals USING free WHERE game = key AND new_bytes = '' RETURNING game)
SELECT game AS key, '' AS id FROM (TABLE inserted UNION ALL TABLE updated UNION ALL TABLE deleted) AS written
