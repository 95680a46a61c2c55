-- Format 1 of the state folder. A change here needs a new version, and a way up from this one.

CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- The detector's archive is these pieces, end to end.
CREATE TABLE detector (piece INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

CREATE TABLE incidents (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,  -- the sensor of an incident found elsewhere; '' for our own
    kind TEXT NOT NULL,
    severity REAL NOT NULL,
    first_seen REAL NOT NULL,
    last_seen REAL NOT NULL,
    count INTEGER NOT NULL,
    changed REAL NOT NULL,  -- by the wall clock
    words TEXT NOT NULL,  -- what a search looks in, case-folded
    json TEXT NOT NULL
);
-- Holds all that a query looks at, so that the far larger JSON is read only for a page of results.
CREATE INDEX ranking
ON incidents (severity DESC, id, key, kind, first_seen, last_seen, count, changed, words);
CREATE INDEX ageing ON incidents (changed);

CREATE TABLE addresses (
    incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
    address BLOB NOT NULL,  -- the IP version, then the packed address; 0, then the text, if no IP
    PRIMARY KEY (incident, address)
) WITHOUT ROWID;
CREATE INDEX involvement ON addresses (address);

-- No reference to incidents, which verdicts outlive.
CREATE TABLE verdicts (incident TEXT PRIMARY KEY, kind TEXT NOT NULL, json TEXT NOT NULL);

-- The latest form of each incident that an output has yet to confirm.
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    output TEXT NOT NULL,
    incident TEXT NOT NULL,
    json TEXT NOT NULL,
    UNIQUE (output, incident)
);
