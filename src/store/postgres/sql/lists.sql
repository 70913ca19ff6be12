-- Writes the lists of labels of the blocks that have not changed since they were read. It takes a row for each block, and
-- then a row for each list. A block that is locked is left for later.
WITH listed AS (
    UPDATE chess_blocks SET listed_changes = changes WHERE block = ANY(ARRAY(
        SELECT free.block FROM unnest($1, $2) AS new (new_block, new_changes), LATERAL (
            SELECT block FROM chess_blocks WHERE block = new_block AND changes = new_changes FOR UPDATE SKIP LOCKED) AS free))
    RETURNING block)
INSERT INTO chess_block_labels (block, name, lines)
SELECT * FROM unnest($3, $4, $5) AS list (block, name, lines) WHERE block IN (SELECT block FROM listed)
ON CONFLICT (name, block) DO UPDATE SET lines = excluded.lines
