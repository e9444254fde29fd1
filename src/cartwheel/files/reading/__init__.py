"""From one file to typed columns: `formats` cuts it into cells, `types` reads them, and `totals` drops rows."""
