-- With new_in_version_3.sql, this makes a catalogue. docs/catalogue.md explains each column.

CREATE TABLE scans (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    target TEXT,
    start_jd REAL,
    ra_hours REAL,
    decl_degrees REAL,
    latitude_degrees REAL,
    longitude_degrees REAL,
    height_m REAL,
    folder TEXT,
    samples TEXT,
    tuning TEXT
);

CREATE TABLE searches (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    scan_id INTEGER NOT NULL REFERENCES scans,
    name TEXT NOT NULL,
    file TEXT NOT NULL,
    method TEXT NOT NULL,
    outcome TEXT NOT NULL,
    start_s REAL NOT NULL,
    duration_s REAL NOT NULL,
    polarisations TEXT NOT NULL,
    path TEXT,
    beam_width_degrees REAL,
    base_hz REAL,
    sample_rate_hz REAL,
    bin_width_hz REAL NOT NULL,
    min_drift_hz_per_s REAL NOT NULL,
    max_drift_hz_per_s REAL NOT NULL,
    max_coarse_drift_hz_per_s REAL NOT NULL,
    faintest_cn0_hz REAL NOT NULL,
    thresholds TEXT NOT NULL,
    masks_hz TEXT NOT NULL,
    warnings TEXT NOT NULL,
    is_linked INTEGER NOT NULL DEFAULT 0,
    settings TEXT,
    progress TEXT,
    sefd_jy REAL,
    distance_m REAL,
    channel_rate_hz REAL
);
CREATE INDEX searches_by_scan ON searches (scan_id, base_hz);
CREATE INDEX searches_to_link ON searches (scan_id) WHERE NOT is_linked;

CREATE TABLE signals (
    id INTEGER PRIMARY KEY,
    search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
    part_of INTEGER,
    kind TEXT NOT NULL,
    best INTEGER NOT NULL,
    strength REAL NOT NULL,
    freq_hz REAL NOT NULL,
    detection_freq_hz REAL NOT NULL,
    barycentric_freq_hz REAL,
    chirp_hz_per_s REAL NOT NULL,
    time_jd REAL,
    ra_hours REAL,
    decl_degrees REAL,
    middle_s REAL NOT NULL,
    duration_s REAL NOT NULL,
    bin_width_hz REAL NOT NULL,
    peak_power REAL NOT NULL,
    mean_power REAL,
    fft_len INTEGER,
    detections INTEGER,
    period_s REAL,
    delay_s REAL,
    snr REAL,
    thresh REAL,
    chisqr REAL,
    null_chisqr REAL,
    sigma REAL,
    max_power REAL,
    len_prof INTEGER,
    pot BLOB,
    width_hz REAL,
    cn0_hz REAL,
    false_alarms REAL,
    duty REAL,
    injected INTEGER,
    from_s REAL,
    to_s REAL,
    middle_hz REAL,
    also_best INTEGER NOT NULL DEFAULT 0,
    freq_error_hz REAL,
    chirp_error_hz_per_s REAL,
    track_from_s REAL,
    track_to_s REAL,
    knots_hz TEXT,
    bend_hz_per_s2 REAL,
    cn0_by_polarisation_hz TEXT,
    sidebands TEXT,
    comb_spacing_hz REAL,
    log10_false_alarms REAL,
    antenna TEXT,
    light_curve TEXT
);
CREATE INDEX signals_by_search ON signals (search_id);

CREATE TABLE failures (name TEXT PRIMARY KEY, cause TEXT NOT NULL);

CREATE TABLE assimilated (workunit_id INTEGER PRIMARY KEY, search_key TEXT NOT NULL);
CREATE INDEX assimilated_by_search ON assimilated (search_key);

CREATE VIEW sources AS
SELECT scans.name AS scan, scans.target, signals.*
FROM signals JOIN searches ON searches.id = search_id JOIN scans ON scans.id = scan_id
WHERE part_of IS NULL AND NOT best;
