-- Writes the pulse. $1 is when the beat was sent, $2 its lead, $3 the longest gap that is no outage, and $4 the time of a
-- beat that was abandoned.
--
-- The first two steps change nothing, but wait as a move would while a whole table is locked.
WITH games AS (DELETE FROM chess_games WHERE false),
revisions AS (DELETE FROM chess_revisions WHERE false),
now AS (SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8 + $2 AS micros),
beat AS (
    UPDATE chess_pulse SET previous = time, time = micros FROM now
    WHERE id = 1
        -- The database has only its wall clock to tell the time by. If that is far from the time at which the beat was
        -- sent, it may have stepped meanwhile, so nothing is written and the server beats again.
        AND micros BETWEEN $1 - 500000 AND $1 + 2000000
        -- A pulse that another server has just written is left alone, so that any number of servers make few writes.
        AND (time < micros - 100000 OR time = $4)
    RETURNING previous, time),
-- Outages that are still to come are left over from before the time was set back.
future AS (DELETE FROM chess_outages WHERE ended > (SELECT time FROM beat)),
-- Old ones do not matter once every clock has stopped.
past AS (
    DELETE FROM chess_outages
    WHERE ended < (SELECT time FROM beat) - 60000000 AND (SELECT max(due) IS NULL FROM chess_deadlines))
INSERT INTO chess_outages (began, ended) SELECT previous, time FROM beat WHERE time - previous > $3
ON CONFLICT DO NOTHING
