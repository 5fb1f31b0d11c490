-- Gives a catalogue of version 2 the tables and columns of schema.sql.

ALTER TABLE searches ADD COLUMN sefd_jy REAL;
ALTER TABLE searches ADD COLUMN distance_m REAL;
ALTER TABLE searches ADD COLUMN channel_rate_hz REAL;

CREATE TABLE limits (
    search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    low_hz REAL NOT NULL,
    high_hz REAL NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    faintest_cn0_hz REAL
);
CREATE INDEX limits_by_search ON limits (search_id);

-- Version 2 had one limit for each search.
INSERT INTO limits
SELECT search_id, low_hz, high_hz, bands.start_s, end_s, faintest_cn0_hz
FROM bands JOIN searches ON searches.id = search_id ORDER BY bands.rowid;
DROP TABLE bands;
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

ALTER TABLE signals ADD COLUMN also_best INTEGER NOT NULL DEFAULT 0;
ALTER TABLE signals ADD COLUMN freq_error_hz REAL;
ALTER TABLE signals ADD COLUMN chirp_error_hz_per_s REAL;
ALTER TABLE signals ADD COLUMN track_from_s REAL;
ALTER TABLE signals ADD COLUMN track_to_s REAL;
ALTER TABLE signals ADD COLUMN knots_hz TEXT;
ALTER TABLE signals ADD COLUMN bend_hz_per_s2 REAL;
ALTER TABLE signals ADD COLUMN cn0_by_polarisation_hz TEXT;
ALTER TABLE signals ADD COLUMN sidebands TEXT;
ALTER TABLE signals ADD COLUMN comb_spacing_hz REAL;
ALTER TABLE signals ADD COLUMN log10_false_alarms REAL;
ALTER TABLE signals ADD COLUMN antenna TEXT;

CREATE TABLE given_up (workunit_id INTEGER PRIMARY KEY, name TEXT NOT NULL, error_mask INTEGER NOT NULL);
