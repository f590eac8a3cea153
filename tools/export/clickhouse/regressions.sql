-- The groups that cost over 10% more in one release than in another, by the time that they added.
-- Parameters: key (the annotation that names a release), old and new (two of its values), and old_divisor and
-- new_divisor (how much each was used, such as hours or sessions, as for `stackprinter diff`).
WITH annotations[{key:String}] AS release
SELECT
    fingerprint,
    countIf(release = {old:String}) AS old_count,
    countIf(release = {new:String}) AS new_count,
    sumIf(duration_ns, release = {old:String}) / 1e6 / {old_divisor:Float64} AS old_ms,
    sumIf(duration_ns, release = {new:String}) / 1e6 / {new_divisor:Float64} AS new_ms,
    new_ms - old_ms AS added_ms,
    argMaxIf(culprit, duration_ns, release = {new:String}) AS culprit,
    argMaxIf(source, duration_ns, release = {new:String}) AS source
FROM stalls FINAL
WHERE release IN ({old:String}, {new:String})
GROUP BY fingerprint
HAVING new_ms > old_ms * 1.1
ORDER BY added_ms DESC, fingerprint
