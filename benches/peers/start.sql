-- For pgbench: the server's SQL for Start, cut down to one game.
\set id random(1, 9000000000000000000)
WITH created AS (
    INSERT INTO chess_games (id, ruleset, initial_fen, random_setup, labels, created, end_time)
    VALUES (:id, 'STANDARD', 'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1', 0, '{}', 1, NULL)
    ON CONFLICT DO NOTHING RETURNING key),
labelled AS (
    INSERT INTO chess_labels (name, value, game)
    SELECT label.key, label.value, created.key FROM created, json_each_text('{}') AS label),
noted AS (
    INSERT INTO chess_notes (events)
    SELECT decode('01', 'hex') || substr(int8send(key), 3) || decode('000001', 'hex') FROM created)
INSERT INTO chess_revisions
    (game, revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending, base_fen, window_moves, moves)
SELECT key, 1, 0, 1, 'START', '', 0, '', '4bf92f3577b34da6a3ce929d0e0e4736', '', '',
    'rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1', '', ''
FROM created RETURNING game;
