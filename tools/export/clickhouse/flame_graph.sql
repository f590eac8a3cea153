-- One group's stacks as the lines of the `folded` export. Parameter: fingerprint. Read it as TSVRaw.
WITH
    times AS (
        SELECT stack, sum(time) AS us
        FROM stalls FINAL
        ARRAY JOIN mapKeys(stack_us) AS stack, mapValues(stack_us) AS time
        WHERE fingerprint = {fingerprint:String}
        GROUP BY stack
    ),
    steps AS (
        SELECT stacks.id AS stack, us, frame, depth
        FROM stacks
        GLOBAL JOIN times ON times.stack = stacks.id
        ARRAY JOIN frames AS frame, arrayEnumerate(frames) AS depth
    ),
    paths AS (
        -- A stack or frame may have copies that are not merged away yet.
        SELECT arrayStringConcat(arrayMap(step -> step.2, arraySort(groupUniqArray((depth, name)))), ';') AS path,
            any(us) AS stack_time
        FROM frames
        GLOBAL JOIN steps ON steps.frame = frames.id
        GROUP BY stack
    )
SELECT concat(path, ' ', toString(sum(stack_time))) AS line
FROM paths
GROUP BY path
ORDER BY path
