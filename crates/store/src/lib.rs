//! Runs, counters and the hash-chained record.
