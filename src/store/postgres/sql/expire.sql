-- Deletes each of some games that still has the given end and setup. One that is locked is left for later.
WITH deleted AS (
    DELETE FROM chess_games WHERE key = ANY(ARRAY(
        SELECT free.key
        FROM unnest($1, $2, $3) AS old (game, ended, old_setup),
            LATERAL (
                SELECT key FROM chess_games WHERE key = game AND end_time + 0 = ended AND setup = old_setup
                FOR UPDATE SKIP LOCKED) AS free))
    RETURNING key, id),
-- The note for the feed, in the form of store/events.rs.
noted AS (
    INSERT INTO chess_notes (events)
    SELECT string_agg(
        substr(int8send(kind), 8) || substr(int8send(game), 3) || substr(int8send(number), 6) || id,
        ''::bytea ORDER BY game, number)
    FROM (
        SELECT 5::int8, key, octet_length(id)::int8, textsend(id) FROM deleted
    ) AS events (kind, game, number, id)
    HAVING count(*) > 0)
SELECT key, id FROM deleted
