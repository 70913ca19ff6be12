-- Times are microseconds since 1970. AUTOINCREMENT, because a key must never be reused.
CREATE TABLE chess_games (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    ruleset TEXT NOT NULL,
    initial_fen TEXT NOT NULL,
    random_setup INTEGER NOT NULL,
    labels TEXT NOT NULL,
    created INTEGER NOT NULL,
    ended INTEGER
) STRICT;
CREATE INDEX chess_games_active ON chess_games (key) WHERE ended IS NULL;
CREATE INDEX chess_games_over ON chess_games (key) WHERE ended IS NOT NULL;
CREATE INDEX chess_games_ended ON chess_games (ended) WHERE ended IS NOT NULL;

-- Each row holds the whole state, with a ply of its own, so a later kind of change can take moves back.
-- Rows lie in the order of writing, so that a commit of many games' moves touches few pages.
CREATE TABLE chess_revisions (
    game INTEGER NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    ply INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    player TEXT NOT NULL,
    claim_draw INTEGER NOT NULL,
    caller TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    result TEXT NOT NULL,
    ending TEXT NOT NULL,
    base_fen TEXT NOT NULL,
    recent_moves TEXT NOT NULL,
    moves TEXT NOT NULL,
    UNIQUE (game, revision)
) STRICT;

CREATE TABLE chess_labels (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    game INTEGER NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    PRIMARY KEY (name, value, game)
) STRICT, WITHOUT ROWID;
CREATE INDEX chess_labels_game ON chess_labels (game);

-- Written to learn whether a disk that was full has room again.
CREATE TABLE chess_probe (id INTEGER PRIMARY KEY, filler BLOB NOT NULL) STRICT;
