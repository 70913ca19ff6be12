-- Adds a revision to each of some games, if the game still has the revision that it was made from. Each parameter is a
-- column of `next`. It gives the key twice for a revision that was added, and with NULL for a game whose row another
-- transaction holds. Those are skipped, so that the rest of the group need not wait.
WITH free AS (
    SELECT key, packed_revision FROM chess_games WHERE key = ANY($1) FOR UPDATE SKIP LOCKED),
next AS (
    SELECT * FROM unnest(
        $1,
        $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
        $12, $13, $14, $15,
        $16, $17, $18, $19
    ) AS next (
        game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves,
        due, event, follows_time, follows_state)),
-- The statement may still see rows that were packed while it began. Only the game's row, which it has locked, is current.
added AS (
    INSERT INTO chess_revisions (game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves)
    SELECT game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves
    FROM next
    WHERE game IN (SELECT key FROM free WHERE packed_revision < next.revision - 1)
        AND (SELECT time = follows_time AND base_fen || window_moves || details || ending = follows_state
            FROM chess_revisions WHERE game = next.game AND revision = next.revision - 1)
    ON CONFLICT DO NOTHING
    RETURNING game, time, ending),
timed AS (
    INSERT INTO chess_deadlines AS old (game, revision, due)
    SELECT game, revision, due FROM next WHERE due > 0 AND game IN (SELECT game FROM added)
    ON CONFLICT (game) DO UPDATE SET revision = excluded.revision, due = least(old.due, excluded.due)),
stopped AS (
    DELETE FROM chess_deadlines
    WHERE game = ANY(ARRAY(SELECT game FROM next WHERE due < 0 AND game IN (SELECT game FROM added)))),
ended AS (UPDATE chess_games SET end_time = time FROM added WHERE key = game AND ending <> ''),
-- The note for the feed, in the form of store/events.rs.
noted AS (
    INSERT INTO chess_notes (events)
    SELECT string_agg(
        substr(int8send(kind), 8) || substr(int8send(game), 3) || substr(int8send(number), 6) || id,
        ''::bytea ORDER BY game, number)
    FROM (
        SELECT event, game, revision, ''::bytea FROM next WHERE game IN (SELECT game FROM added)
    ) AS events (kind, game, number, id)
    HAVING count(*) > 0)
SELECT game, game FROM added
UNION ALL
SELECT game, NULL FROM unnest($1) AS game
WHERE game NOT IN (SELECT key FROM free) AND (SELECT true FROM chess_games WHERE key = game)
