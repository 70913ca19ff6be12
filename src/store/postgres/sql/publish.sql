-- Joins up to $3 notes into the feed's next batch, whose mark is $1 and whose time is $2.
--
-- With no note waiting it takes no lock, so it writes nothing. If it has waited for the lock, the notes that it can see
-- may have been published meanwhile; deleting them then finds them gone, so none is published twice.
WITH waiting AS (
    SELECT id FROM chess_notes WHERE id > (SELECT floor FROM chess_note_floor WHERE id = 1) ORDER BY id LIMIT $3),
head AS (SELECT number, mark FROM chess_feed WHERE id = 1 AND EXISTS (SELECT FROM waiting) FOR UPDATE),
taken AS (
    DELETE FROM chess_notes WHERE EXISTS (SELECT FROM head) AND id = ANY(ARRAY(SELECT id FROM waiting))
    RETURNING id, events),
batch AS (
    INSERT INTO chess_batches (number, mark, previous_mark, time, events)
    SELECT number + 1, $1, mark, $2, events
    FROM head, (SELECT string_agg(events, ''::bytea ORDER BY id) FROM taken) AS joined (events)
    WHERE events IS NOT NULL
    RETURNING number, mark)
UPDATE chess_feed SET number = batch.number, mark = batch.mark FROM batch WHERE id = 1
