-- Gives the games with the keys $1 the identities $2, and notes that none below $3 lacks one.
WITH identified AS (
    UPDATE chess_games SET identity = new_identity FROM unnest($1, $2) AS new (new_key, new_identity)
    WHERE key = new_key AND identity IS NULL)
UPDATE chess_unidentified SET first_game = greatest(first_game, $3)
