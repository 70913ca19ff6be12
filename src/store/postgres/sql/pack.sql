-- Puts segments in the place of games' rows. It takes a row for each game, and then a row for each segment. A game that is
-- locked is left for later.
WITH free AS (
    SELECT key AS free_key, last, last_result
    FROM unnest($1, $2, $3, $4, $5, $6, $7) AS new (new_key, follows, ended, last, last_time, last_state, last_result),
        LATERAL (
            SELECT key FROM chess_games WHERE key = new_key AND packed_revision = follows AND end_time + 0 = ended
                -- Only the locked row shows what has committed since the statement began. An overruling keeps `end_time`,
                -- but it raises the fence above the one that the subquery still sees.
                AND fence = (SELECT fence FROM chess_games WHERE key = new_key)
            FOR UPDATE SKIP LOCKED) AS locked
    WHERE (SELECT revision = last AND time = last_time AND base_fen || window_moves || details || ending = last_state
        FROM chess_revisions WHERE game = new_key ORDER BY revision DESC LIMIT 1)),
stored AS (
    INSERT INTO chess_segments (game, last_revision, bytes)
    SELECT * FROM unnest($8, $9, $10) AS segment (game, last_revision, bytes) WHERE game IN (SELECT free_key FROM free)),
removed AS (DELETE FROM chess_revisions USING free WHERE game = free_key AND revision <= last)
UPDATE chess_games SET packed_revision = last, packed_result = last_result FROM free WHERE key = free_key
RETURNING key, id
