-- Raises the id above which notes are looked for. While any snapshot is held, as by pg_dump, deleted notes stay in the
-- index, and a search from its start would walk them all.
--
-- A note can commit long after it got its id, so the floor cannot simply follow the notes that have been published. An id
-- passes through three stages instead, and each needs a run of its own:
--
-- 1. `seen`: it has been given out. `writers` are the transactions that could then be writing a note.
-- 2. `settled`: those have all ended, so any later snapshot has every note up to it.
-- 3. `floor`: such a snapshot has shown that none of those notes is still waiting.
--
-- Transactions are known only by their locks. After a restore or a failover none of them is found, which is right.
WITH old AS MATERIALIZED (
    SELECT floor, settled, seen, writers, last_value - (NOT is_called)::int AS last_id,
        -- One run walks a bounded part of the index.
        greatest(floor, least(settled, floor + 1000000)) AS top
    FROM chess_note_floor, chess_notes_id_seq WHERE id = 1
),
step AS MATERIALIZED (
    SELECT old.*,
        coalesce((SELECT min(id) - 1 FROM chess_notes WHERE id > floor AND id <= top), top) AS new_floor,
        -- This is read after the sequence, and a writer takes its lock before it takes an id.
        ARRAY(SELECT virtualtransaction FROM pg_locks
              WHERE relation = 'chess_notes'::regclass AND mode = 'RowExclusiveLock') AS new_writers,
        -- The sequence has been set back, as on a logical replica that has taken over.
        last_id < greatest(floor, seen) AS must_restart
    FROM old
    -- A few deleted notes cost nothing, so a quiet store is not written to.
    WHERE last_id > floor + 256 OR last_id < greatest(floor, seen)
)
UPDATE chess_note_floor AS stored SET
    floor = CASE WHEN must_restart THEN 0 ELSE new_floor END,
    settled = CASE WHEN must_restart THEN 0 WHEN step.writers && new_writers THEN step.settled ELSE step.seen END,
    seen = CASE WHEN must_restart THEN 0 WHEN step.writers && new_writers THEN step.seen ELSE last_id END,
    writers = CASE WHEN step.writers && new_writers THEN step.writers ELSE new_writers END
FROM step
-- Another server's run may have come between.
WHERE stored.id = 1 AND (stored.floor, stored.settled, stored.seen) = (step.floor, step.settled, step.seen)
