-- A JSON column may now hold sealed text instead; see `seal.rs`. Rows of format 1 keep their references.

-- The id of the workspace that a run belongs to, and the token of whoever may write to the run.
ALTER TABLE runs ADD COLUMN workspace TEXT;
ALTER TABLE runs ADD COLUMN driver TEXT;
UPDATE runs SET workspace = coalesce(setup ->> '$.workspace.root', setup ->> '$.source[0].root');
CREATE INDEX runs_by_workspace ON runs (workspace, number);

-- The number of the latest run, which pruning does not lower.
CREATE TABLE last_run (number INTEGER NOT NULL);
INSERT INTO last_run SELECT coalesce(max(number), 0) FROM runs;

-- The secrets that the writing run had been given. It is null in a row of format 1.
ALTER TABLE kept ADD COLUMN disclosures TEXT;
