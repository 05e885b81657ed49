-- A grant from release 0.1.0 was given before Settings included vendors' pages.
ALTER TABLE packages ADD COLUMN covers_vendor_settings INTEGER NOT NULL DEFAULT 0;

-- What tasks have learned of a phone that it does not tell when asked. Losing a row costs only time.
CREATE TABLE learned (
  seq INTEGER PRIMARY KEY,
  device TEXT NOT NULL,
  subject TEXT NOT NULL,
  value TEXT NOT NULL,
  UNIQUE (device, subject)
) STRICT;
