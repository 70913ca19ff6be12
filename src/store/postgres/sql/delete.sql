WITH deleted AS (DELETE FROM chess_games WHERE id = $1 RETURNING key, id),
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
