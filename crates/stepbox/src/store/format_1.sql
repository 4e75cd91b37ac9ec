-- Times are microseconds since the Unix epoch. JSON columns hold known secrets as references.

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    target TEXT NOT NULL,
    is_flow INTEGER NOT NULL,
    state TEXT NOT NULL,
    ended_us INTEGER,
    setup TEXT NOT NULL
);
CREATE INDEX unfinished_runs ON runs (number) WHERE ended_us IS NULL;

-- By key: `!start`, `!changes`, `!read`, `!record`, and one for each try of a step and each computed expression.
CREATE TABLE journal (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (run, key)
);

-- The sources of steps, which runs share.
CREATE TABLE steps (hash TEXT PRIMARY KEY, bundle TEXT NOT NULL);
CREATE TABLE run_steps (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
) WITHOUT ROWID;

CREATE TABLE waits (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    key TEXT NOT NULL,
    open INTEGER NOT NULL,
    due_us INTEGER NOT NULL,
    question TEXT NOT NULL,
    answers TEXT NOT NULL DEFAULT '[]',
    UNIQUE (run, number),
    UNIQUE (run, key)
);

-- Cached results, and the state of scripts, which does not expire.
CREATE TABLE kept (key TEXT PRIMARY KEY, value TEXT NOT NULL, marker TEXT NOT NULL, expires_us INTEGER);
