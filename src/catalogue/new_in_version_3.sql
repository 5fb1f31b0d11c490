-- The tables, indices and triggers that a new catalogue and an upgraded one both get.

CREATE TABLE limits (
    search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    low_hz REAL NOT NULL,
    high_hz REAL NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    faintest_cn0_hz REAL
);
CREATE INDEX limits_by_search ON limits (search_id);

CREATE VIEW bands AS SELECT search_id, low_hz, high_hz, start_s, end_s FROM limits WHERE faintest_cn0_hz IS NOT NULL;

CREATE TABLE zones (
    search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    kind TEXT NOT NULL,
    low_hz REAL NOT NULL,
    high_hz REAL NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    cn0_hz REAL NOT NULL
);
CREATE INDEX zones_by_search ON zones (search_id);

CREATE TABLE waterfalls (
    signal_id INTEGER PRIMARY KEY,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    middle_hz REAL NOT NULL,
    column_hz REAL NOT NULL,
    levels BLOB NOT NULL
);

CREATE TABLE marks (
    scan_identity TEXT NOT NULL,
    kind TEXT NOT NULL,
    freq_hz REAL NOT NULL,
    time_s REAL NOT NULL,
    decision TEXT,
    note TEXT NOT NULL,
    marked_utc TEXT NOT NULL,
    PRIMARY KEY (scan_identity, kind, freq_hz, time_s)
);

CREATE TABLE given_up (workunit_id INTEGER PRIMARY KEY, name TEXT NOT NULL, error_mask INTEGER NOT NULL);

CREATE INDEX scans_by_samples ON scans (samples) WHERE samples IS NOT NULL;
CREATE INDEX searches_in_order ON searches (scan_id, id);
CREATE INDEX signals_by_whole ON signals (part_of) WHERE part_of IS NOT NULL;

-- Most clients do not enforce foreign keys, but all run triggers. So whoever deletes a row also deletes what belongs to it.

CREATE TRIGGER scan_deleted AFTER DELETE ON scans BEGIN
    DELETE FROM searches WHERE scan_id = old.id;
END;

CREATE TRIGGER search_deleted AFTER DELETE ON searches BEGIN
    DELETE FROM signals WHERE search_id = old.id;
    DELETE FROM limits WHERE search_id = old.id;
    DELETE FROM zones WHERE search_id = old.id;
END;

CREATE TRIGGER signal_deleted AFTER DELETE ON signals BEGIN
    DELETE FROM waterfalls WHERE signal_id = old.id;
    UPDATE searches SET is_linked = 0 WHERE id IN (SELECT search_id FROM signals WHERE part_of = old.id);
    UPDATE signals SET part_of = NULL WHERE part_of = old.id;
END;
