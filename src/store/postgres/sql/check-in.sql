-- Stores a check-in for each of some games, unless the game is over or has a later one. It raises the game's fence, which
-- bars a claim of desertion that was judged before. It gives a key with NULL for each game whose row another transaction holds.
WITH free AS (SELECT key FROM chess_games WHERE key = ANY($1) FOR NO KEY UPDATE SKIP LOCKED),
stored AS (
    UPDATE chess_games SET present_in_turn = turn, present_until = until, fence = fence + 1
    FROM unnest($1, $2, $3) AS new (game, turn, until)
    WHERE key = ANY(ARRAY(SELECT key FROM free)) AND key = game AND end_time + 0 IS NULL
        AND (coalesce(present_in_turn, 0), coalesce(present_until, 0)) < (turn, until))
SELECT game, NULL::int8 FROM unnest($1) AS game
WHERE game NOT IN (SELECT key FROM free) AND (SELECT true FROM chess_games WHERE key = game)
