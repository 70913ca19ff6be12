-- As append.sql, for the few changes that come with a fence, a credit or new labels, or that follow a game's end, so that
-- the rest need not pay for those steps.
WITH free AS (
    SELECT key, packed_revision, coalesce(overrule_time, end_time) AS last_time, fence
    FROM chess_games WHERE key = ANY($1) FOR UPDATE SKIP LOCKED),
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
-- The fence is -1 for a change that none can bar.
unfenced AS (
    SELECT free.* FROM free JOIN unnest($1, $39) AS judged (game, judged_fence) ON key = game
    WHERE judged_fence IN (fence, -1)),
-- The revision that comes before the one in `next`. Its number is 0 if there is none.
credit AS (
    SELECT * FROM unnest(
        $1, $18, $19,
        $20, $21, $22, $23, $24, $25, $26, $27, $28, $29,
        $30, $31, $32, $33
    ) AS credit (
        game, follows_time, follows_state,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves)),
credited AS (
    INSERT INTO chess_revisions (game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves)
    SELECT game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves
    FROM credit
    WHERE revision > 0
        AND game IN (SELECT key FROM unfenced WHERE packed_revision < credit.revision - 1)
        AND (SELECT time = follows_time AND base_fen || window_moves || details || ending = follows_state
            FROM chess_revisions WHERE game = credit.game AND revision = credit.revision - 1)
    ON CONFLICT DO NOTHING
    RETURNING game, revision),
added AS (
    INSERT INTO chess_revisions (game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves)
    SELECT game,
        revision, ply, time, kind, player, is_draw_claim, caller, trace_id, result, ending,
        base_fen, window_moves, details, moves
    FROM next
    WHERE game IN (SELECT game FROM credited)
        OR game IN (SELECT game FROM credit WHERE revision = 0)
            AND game IN (SELECT key FROM unfenced WHERE packed_revision < next.revision - 1)
            AND (SELECT time = follows_time AND base_fen || window_moves || details || ending = follows_state
                FROM chess_revisions WHERE game = next.game AND revision = next.revision - 1)
        -- A packed game has no row to compare with, but it knows the time of its last revision.
        OR kind IN ('RELAY', 'OVERRULE')
            AND game IN (SELECT key FROM unfenced WHERE packed_revision = next.revision - 1 AND last_time = follows_time)
    ON CONFLICT DO NOTHING
    RETURNING game, time, ending, kind),
timed AS (
    INSERT INTO chess_deadlines AS old (game, revision, due)
    SELECT game, revision, due FROM next WHERE due > 0 AND game IN (SELECT game FROM added)
    ON CONFLICT (game) DO UPDATE SET revision = excluded.revision, due = least(old.due, excluded.due)),
stopped AS (
    DELETE FROM chess_deadlines
    WHERE game = ANY(ARRAY(SELECT game FROM next WHERE due < 0 AND game IN (SELECT game FROM added)))),
-- A statement can update a row only once, so one step sets the game's end and its header. `new_setup` is empty if the
-- header stays.
updated AS (
    UPDATE chess_games SET
        end_time = CASE WHEN kind = 'OVERRULE' THEN end_time WHEN ending <> '' THEN time END,
        overrule_time = CASE WHEN kind = 'OVERRULE' THEN time END,
        -- The fence bars a change of labels whose event would name the revision before the overruling.
        fence = fence + (kind = 'OVERRULE')::int,
        packed_result = NULL,
        labels = CASE WHEN new_setup = '' THEN labels ELSE new_labels END,
        setup = CASE WHEN new_setup = '' THEN setup ELSE new_setup END,
        kept_tags_json = CASE WHEN new_setup = '' THEN kept_tags_json ELSE new_kept_tags END,
        ruleset = CASE WHEN new_setup = '' THEN ruleset ELSE new_ruleset END,
        initial_fen = CASE WHEN new_setup = '' THEN initial_fen ELSE new_initial_fen END
    FROM added JOIN unnest($1, $34, $35, $36, $37, $38)
        AS new (game, new_labels, new_setup, new_kept_tags, new_ruleset, new_initial_fen) USING (game)
    WHERE key = game AND (new_setup <> '' OR ending <> '' OR end_time IS NOT NULL)
    RETURNING key, labels, new_setup),
relabelled AS (SELECT key, labels FROM updated WHERE new_setup <> ''),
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
        SELECT 2::int8, game, revision, ''::bytea FROM credited
        UNION ALL
        SELECT event, game, revision, ''::bytea FROM next WHERE game IN (SELECT game FROM added)
    ) AS events (kind, game, number, id)
    HAVING count(*) > 0)
SELECT game, game FROM added
UNION ALL
SELECT game, NULL FROM unnest($1) AS game
WHERE game NOT IN (SELECT key FROM free) AND (SELECT true FROM chess_games WHERE key = game)
