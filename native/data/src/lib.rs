//! Arrow ingest, the sketch, cuts and the memory budget.
