-- The tables for `stackprinter export --format clickhouse`, in the current database.
--
-- Each is a ReplacingMergeTree keyed by id alone, so a row that is loaded twice is kept once. Read `stalls`
-- with FINAL, which hides the copies that have not been merged away yet.

-- A function, or a line of a script. Its name is as in the `folded` export.
CREATE TABLE IF NOT EXISTS frames (
    id UInt64,
    name String CODEC(ZSTD),
    module LowCardinality(String)
) ENGINE = ReplacingMergeTree ORDER BY id;

-- Ids of frames, outermost first.
CREATE TABLE IF NOT EXISTS stacks (
    id UInt64,
    frames Array(UInt64) CODEC(ZSTD)
) ENGINE = ReplacingMergeTree ORDER BY id;

CREATE TABLE IF NOT EXISTS stalls (
    id UInt64,  -- The tool shows it as leftPad(lower(hex(id)), 16, '0').
    start DateTime64(6, 'UTC') CODEC(ZSTD),
    duration_ns UInt64 CODEC(T64, ZSTD),
    kind LowCardinality(String),
    recovered Bool,
    task LowCardinality(String),
    thread LowCardinality(String),
    executable LowCardinality(String),
    host LowCardinality(String),
    fingerprint LowCardinality(String),
    culprit LowCardinality(String),
    source LowCardinality(String),  -- The culprit's file and line.
    cause_us Map(LowCardinality(String), UInt64) CODEC(ZSTD),
    annotations Map(LowCardinality(String), String) CODEC(ZSTD),
    stack_us Map(UInt64, UInt64) CODEC(ZSTD),  -- By the id of a stack.
    -- Of a hang's states, the one that has ended wins, and otherwise the longest.
    progress UInt64 MATERIALIZED bitShiftLeft(toUInt64(recovered), 63) + duration_ns CODEC(T64, ZSTD)
) ENGINE = ReplacingMergeTree(progress) PARTITION BY toYYYYMM(start) ORDER BY id;
