-- Gives a catalogue of version 2 the columns of schema.sql.

ALTER TABLE scans ADD COLUMN samples TEXT;
ALTER TABLE scans ADD COLUMN tuning TEXT;
ALTER TABLE searches ADD COLUMN sefd_jy REAL;
ALTER TABLE searches ADD COLUMN distance_m REAL;
ALTER TABLE searches ADD COLUMN channel_rate_hz REAL;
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
ALTER TABLE signals ADD COLUMN light_curve TEXT;

-- The table `limits` takes these rows, and a view takes the name.
ALTER TABLE bands RENAME TO old_bands;

-- These are the remains of rows that a user has deleted. They would go to the next search or scan with that number.
DELETE FROM searches WHERE scan_id NOT IN (SELECT id FROM scans);
DELETE FROM signals WHERE search_id NOT IN (SELECT id FROM searches);
UPDATE signals SET part_of = NULL WHERE part_of NOT IN (SELECT id FROM signals);
