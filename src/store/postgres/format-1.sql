-- `filler` is written to learn whether a disk that was full has room again.
CREATE TABLE chess_format (version BIGINT NOT NULL, filler TEXT NOT NULL DEFAULT '');
INSERT INTO chess_format (version) VALUES (0);

-- Times are microseconds since 1970. A key is never reused.
CREATE TABLE chess_games (
    key BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    ruleset TEXT NOT NULL,
    initial_fen TEXT NOT NULL,
    random_setup BIGINT NOT NULL,
    labels TEXT NOT NULL,
    created BIGINT NOT NULL,
    ended BIGINT
);
CREATE INDEX chess_games_active ON chess_games (key) WHERE ended IS NULL;
CREATE INDEX chess_games_over ON chess_games (key) WHERE ended IS NOT NULL;
CREATE INDEX chess_games_ended ON chess_games (ended) WHERE ended IS NOT NULL;

-- Each row holds the whole state, with a ply of its own, so a later kind of change can take moves back.
CREATE TABLE chess_revisions (
    game BIGINT NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    ply BIGINT NOT NULL,
    time BIGINT NOT NULL,
    kind TEXT NOT NULL,
    player TEXT NOT NULL,
    claim_draw BIGINT NOT NULL,
    caller TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    result TEXT NOT NULL,
    ending TEXT NOT NULL,
    base_fen TEXT NOT NULL,
    recent_moves TEXT NOT NULL,
    moves TEXT NOT NULL,
    PRIMARY KEY (game, revision)
);

CREATE TABLE chess_labels (
    name TEXT COLLATE "C" NOT NULL,
    value TEXT COLLATE "C" NOT NULL,
    game BIGINT NOT NULL REFERENCES chess_games ON DELETE CASCADE,
    PRIMARY KEY (name, value, game)
);
CREATE INDEX chess_labels_game ON chess_labels (game);
