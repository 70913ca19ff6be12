-- For pgbench: the server's SQL for Move, cut down to one game. Each client has the game that is named by its number.
SELECT key, id, ruleset, initial_fen, random_setup, labels, created,
    revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves
FROM chess_games JOIN chess_revisions
    ON game = key AND revision = (SELECT max(revision) FROM chess_revisions WHERE game = key)
WHERE id = :client_id \gset
WITH added AS (
    INSERT INTO chess_revisions
        (game, revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves, moves)
    SELECT game, revision + 1, :ply, :time, 'MOVE', 'WHITE', 0, '', :trace_id, '', '', :base_fen, 'e2e4 g8f6', 'g8f6'
    FROM chess_revisions WHERE game = :key AND revision = :revision ON CONFLICT DO NOTHING RETURNING game, revision),
noted AS (
    INSERT INTO chess_notes (events)
    SELECT decode('02', 'hex') || substr(int8send(game), 3) || substr(int8send(revision), 6) FROM added)
SELECT game FROM added;
