-- A store of format 1, as `sqlite3 runs.db .dump` gives it, with @ROOT@ for the workspace's folder.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    target TEXT NOT NULL,
    is_flow INTEGER NOT NULL,
    state TEXT NOT NULL,
    ended_us INTEGER,
    setup TEXT NOT NULL
);
INSERT INTO runs VALUES(1,'99b633eee935','f/a/greet',0,'ok',1798581701066456,'{"started_at_us":1798581701062831,"seed":[50,26,3,24,7,182,100,179,186,126,93,100,75,232,16,70,156,136,164,148,208,140,194,201,169,197,73,3,190,92,83,72],"chosen_seed":null,"now":null,"marker":"3fd8cd681e4b0f33617b654b79efaf39","limits":{"fuel":100000000000,"timeout":{"secs":60,"nanos":0},"memory":268435456,"max_args":67108864,"max_result":10485760,"max_logs":1048576,"max_calls":10000,"max_body":33554432,"max_traffic":268435456,"max_tmp":67108864,"max_writes":268435456},"flow":{"strict":false,"triggered":false,"park_after":{"secs":60,"nanos":0},"max_steps":1000000},"trusted_args":true,"is_test":false,"is_gated":false,"environment":null,"workspace":{"root":"@ROOT@","packages":["@ROOT@/site"],"ignores_hashes":false},"source":[{"root":"@ROOT@","packages":["@ROOT@/site"],"ignores_hashes":false},"f/a/greet.py"]}');
CREATE TABLE journal (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (run, key)
);
INSERT INTO journal VALUES(1,'!start','{"args":{"name":"c"},"grants":{"network":{"public":[],"private":[]},"mounts":[],"env":{},"variables":[]},"test":null,"certificates":null,"flow":null,"steps":[["4de2db638c758b60c03c4ccbd4caaacfc16ab71629ea95e2caebe52083568d58","f/a/greet"]]}');
INSERT INTO journal VALUES(1,'script','{"id":"","address":"","kind":"","attempt":1,"args":{"name":"c"},"mode":"real","started_at_us":1798581701065265,"duration_us":1045,"record":{"status":"ok","result":"Hello, c","error":null,"logs":"","logs_truncated":false,"warnings":[],"usage":{"fuel":101587,"peak_memory_bytes":12845056,"duration_us":1045,"queued_us":0},"calls":[],"calls_truncated":false,"steps":[],"steps_truncated":false,"run_id":null},"recording":{"time":{}}}');
INSERT INTO journal VALUES(1,'!read','{"variables":{},"resources":{}}');
INSERT INTO journal VALUES(1,'!record','{"status":"ok","result":"Hello, c","error":null,"logs":"","logs_truncated":false,"warnings":[],"usage":{"fuel":101587,"peak_memory_bytes":12845056,"duration_us":1045,"queued_us":0},"calls":[],"calls_truncated":false,"steps":[],"steps_truncated":false,"run_id":"99b633eee935"}');
CREATE TABLE steps (hash TEXT PRIMARY KEY, bundle TEXT NOT NULL);
INSERT INTO steps VALUES('4de2db638c758b60c03c4ccbd4caaacfc16ab71629ea95e2caebe52083568d58','{"language":"python","entry":"f/a/greet.py","entrypoint":null,"files":{"f/a/greet.py":"from typing import TYPE_CHECKING\n\nimport greeter\n\nif TYPE_CHECKING:\n    from f.a.names import Name\n\n\ndef main(name: \"Name\"):\n    return greeter.greet(name)\n","f/a/names.py":"Name = str\n","site-packages/greeter-1.0.dist-info/METADATA":"Name: greeter\nVersion: 1.0\n","site-packages/greeter/__init__.py":"try:\n    import shouter  # noqa: F401\nexcept ImportError:\n    pass\n\n\ndef greet(name):\n    return f\"Hello, {name}\"\n","site-packages/shouter.py":"LOUD = True\n"},"imports":{}}');
CREATE TABLE run_steps (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
) WITHOUT ROWID;
INSERT INTO run_steps VALUES(1,'4de2db638c758b60c03c4ccbd4caaacfc16ab71629ea95e2caebe52083568d58');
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
CREATE TABLE kept (key TEXT PRIMARY KEY, value TEXT NOT NULL, marker TEXT NOT NULL, expires_us INTEGER);
CREATE INDEX unfinished_runs ON runs (number) WHERE ended_us IS NULL;
COMMIT;
PRAGMA user_version = 1;
