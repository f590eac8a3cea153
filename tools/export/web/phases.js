// Cuts a thread's time into phases: stretches that one of the program's functions, doing one thing, accounts for.
// Samples are too fine for that, since a loop is caught in another callee each time.
/* global data, ownStackOf, isUnsampled, groupBy, sum */
/* exported findPhases */
'use strict';

/** A stretch with less of the thread's time is no phase by itself. */
const MIN_PHASE_SHARE = 0.04;
/** A callee that comes back more often is part of its caller's loop, */
const MAX_RETURNS = 2;
/** except where it has this much of the caller's time at once. */
const LONG_STRETCH_SHARE = 0.25;

/**
 * A span, with the program's functions on its stack. Its keys are those, and then what it was doing.
 * @typedef {{start: number, span: Span, own: Func[], keys: (Func|string)[]}} Moment
 */
/**
 * @typedef {object} Phase
 * @property {number} start
 * @property {number} us
 * @property {Span[]} spans
 * @property {Func[]} own The program's functions that were on the stack throughout, outermost first.
 * @property {[Func, number][]} callees Those that they called, and for how long. Heaviest first.
 */

/** @param {Moment[]} moments */
function timeOf(moments) {
  return sum(moments.map(({span}) => span[0]));
}

/**
 * @param {Span[]} spans
 * @returns {Moment[][]} The runs between long gaps.
 */
function momentsOf(spans) {
  const briefUs = sum(spans.map(([us]) => us)) * MIN_PHASE_SHARE;
  /** @type {Moment[][]} */
  const runs = [[]];
  let start = 0;
  for (const span of spans.filter(([us]) => us > 0)) {
    const [us, state, node, task = 0] = span;
    const run = runs[runs.length - 1];
    const last = run[run.length - 1];
    const starved = data.states[state] === 'starved';
    if (node === 0) {
      runs.push(...(us < briefUs ? [] : [[]]));
    } else if (last && isUnsampled(node) && (starved || us < briefUs)) {
      // A thread that waits for a CPU, or missed a sample, has not moved on to other work.
      run.push({...last, start, span});
    } else {
      const own = ownStackOf(node);
      run.push({start, span, own, keys: [...own, `${starved ? 'running' : data.states[state]} ${task}`]});
    }
    start += us;
  }
  return runs.filter((run) => run.length > 0);
}

/**
 * How many items all the lists start with.
 * @param {unknown[][]} lists
 */
function sharedLength(lists) {
  const differs = lists[0].findIndex((item, index) => lists.some((list) => list[index] !== item));
  return differs < 0 ? lists[0].length : differs;
}

/**
 * @param {Moment[]} moments
 * @param {number} minUs
 * @returns {Moment[][]}
 */
function splitMoments(moments, minUs) {
  const depth = sharedLength(moments.map(({keys}) => keys));
  /** @type {Moment[][]} */
  const stretches = [];
  moments.forEach((moment, index) => {
    if (index === 0 || moment.keys[depth] !== moments[index - 1].keys[depth]) {
      stretches.push([]);
    }
    stretches[stretches.length - 1].push(moment);
  });
  if (stretches.length === 1) {
    return stretches;
  }

  const alike = groupBy(stretches, ([first]) => first.keys[depth]);
  const longUs = timeOf(moments) * LONG_STRETCH_SHARE;
  /** @type {Moment[][]} */
  const parts = [[]];
  for (const stretch of stretches) {
    const us = timeOf(stretch);
    const rare = (alike.get(stretch[0].keys[depth]) ?? []).length <= MAX_RETURNS;
    if (us >= minUs && (rare || us >= longUs)) {
      parts.push(...splitMoments(stretch, minUs), []);
    } else {
      stretch.forEach((moment) => parts[parts.length - 1].push(moment));
    }
  }
  return parts.filter((part) => part.length > 0);
}

/**
 * @param {Moment[]} moments
 * @returns {Phase}
 */
function makePhase(moments) {
  const depth = sharedLength(moments.map(({own}) => own));
  const last = moments[moments.length - 1];
  const deeper = moments.filter(({own, span}) => own.length > depth && !isUnsampled(span[2]));
  // With no function in common, the innermost say more than the outermost.
  const callees = groupBy(deeper, ({own}) => own[depth > 0 ? depth : own.length - 1]);
  return {
    start: moments[0].start,
    us: last.start + last.span[0] - moments[0].start,
    spans: moments.map(({span}) => span),
    own: moments[0].own.slice(0, depth),
    callees: [...callees].map(([func, some]) => /** @type {[Func, number]} */ ([func, timeOf(some)]))
        .sort((a, b) => b[1] - a[1]),
  };
}

/** @param {Thread} thread */
function findPhases({spans}) {
  const minUs = sum(spans.map(([us]) => us)) * MIN_PHASE_SHARE;
  return momentsOf(spans).flatMap((run) => splitMoments(run, minUs)).map(makePhase);
}
