// A thread's time from left to right: its states as colours, its phases as words, and the axis for both.
/* global data, findPhases, isUnsampled, isDoubtful, timeByState, sum */
/* global make, formatTime, formatShare, formatStates, showLines, attachTip, FocusGroup */
/* exported makeAxis, makeTimeline, makePhaseStrip */
'use strict';

/** The canvas is stretched to its row, so it needs no redrawing when the window changes. */
const TIMELINE_COLUMNS = 1600;
const TIMELINE_ROWS = 32;
const UNDERLINE_ROWS = 6;
/** A label that starts further right would not fit. */
const LAST_TICK_SHARE = 0.85;
const MAX_CALLERS = 5;
const MAX_CALLEES = 3;

/**
 * @param {number} fullUs The time that the whole width stands for.
 * @param {number} maxTicks
 */
function makeAxis(fullUs, maxTicks) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(fullUs / maxTicks, 1)));
  const step = [1, 2, 5].map((factor) => factor * decade).find((us) => us * maxTicks >= fullUs) ?? 10 * decade;
  const [unit, size] = step >= 1e6 ? ['s', 1e6] : ['ms', 1e3];
  const axis = make('div', 'axis');
  for (let us = 0; us < fullUs * LAST_TICK_SHARE; us += step) {
    const tick = make('span', '', us === 0 ? '0' : `${us / size} ${unit}`);
    tick.style.left = formatShare(us, fullUs);
    axis.append(tick);
  }
  return axis;
}

/** @param {Phase} phase */
function nameOfPhase({own}) {
  return own.length > 0 ? own[own.length - 1].brief : 'several functions';
}

/**
 * @param {Phase} phase
 * @param {Stall} stall
 */
function describePhase(phase, stall) {
  const {start, us, spans, own, callees} = phase;
  /** @type {(label: string, items: string[], separator?: string) => string} */
  const line = (label, items, separator = ', ') => (items.length > 0 ? `${label} ${items.join(separator)}` : '');
  /** @type {(indices: (number|undefined)[]) => string[]} */
  const texts = (indices) => [...new Set(indices)].map((index) => stall.texts[index ?? 0]).filter(Boolean);
  /** @type {(label: string, test: (node: number) => boolean) => string} */
  const doubt = (label, test) => {
    const some = sum(spans.filter(([, , node]) => test(node)).map(([length]) => length));
    return some > 0 ? `${formatTime(some)} of it ${label}` : '';
  };
  const callers = own.slice(0, -1).map(({brief}) => brief);
  if (callers.length > MAX_CALLERS) {
    callers.splice(0, callers.length - MAX_CALLERS, '\u2026');
  }
  return [
    `${nameOfPhase(phase)} for ${formatTime(us)}, from ${formatTime(start)}`,
    formatStates(timeByState(spans)),
    line('under', callers, ' \u203a '),
    line('in', callees.slice(0, MAX_CALLEES).map(([{brief}, some]) => `${brief} ${formatShare(some, us)}`)),
    line('nested task', texts(spans.map(([, , , task]) => task))),
    line('waiting in', texts(spans.map(([, , , , wait]) => wait)), '; '),
    doubt('is unsampled', isUnsampled),
    doubt('has a partial or guessed stack', isDoubtful),
  ];
}

/**
 * The canvas's counterpart of the style sheet's `.hatched`.
 * @param {CanvasRenderingContext2D} pen
 */
function makeHatching(pen) {
  const tile = document.createElement('canvas');
  tile.width = tile.height = 10;
  const stripe = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
  stripe.fillStyle = '#fff9';
  stripe.fillRect(0, 0, 4, tile.height);
  const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile, 'repeat'));
  pattern.setTransform(new DOMMatrix().rotate(45));
  return pattern;
}

/**
 * @param {Stall} stall
 * @param {Thread} thread
 * @param {number} fullUs
 */
function makeTimeline(stall, thread, fullUs) {
  const canvas = /** @type {HTMLCanvasElement} */ (make('canvas', 'timeline'));
  canvas.width = TIMELINE_COLUMNS;
  canvas.height = TIMELINE_ROWS;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const theme = getComputedStyle(document.documentElement);
  const colours = data.states.map((state) => theme.getPropertyValue(`--${state}`));
  const hatching = makeHatching(pen);
  let elapsed = 0;
  let left = 0;
  for (const [us, state, node] of thread.spans) {
    elapsed += us;
    const right = Math.ceil((elapsed * TIMELINE_COLUMNS) / fullUs);
    if (node !== 0) {
      pen.fillStyle = colours[state];
      pen.fillRect(left, 0, right - left, TIMELINE_ROWS);
    }
    if (isUnsampled(node)) {
      pen.fillStyle = hatching;
      pen.fillRect(left, 0, right - left, TIMELINE_ROWS);
    } else if (isDoubtful(node)) {
      pen.fillStyle = theme.getPropertyValue('--quiet');
      pen.fillRect(left, TIMELINE_ROWS - UNDERLINE_ROWS, right - left, UNDERLINE_ROWS);
    }
    left = right;
  }

  /** @type {Phase[]|undefined} */
  let phases;
  attachTip(canvas, ({offsetX}) => {
    const at = (offsetX * fullUs) / canvas.clientWidth;
    phases = phases ?? findPhases(thread);
    const phase = phases.find(({start, us}) => start <= at && at < start + us);
    return phase ? describePhase(phase, stall) : [];
  });
  return canvas;
}

/**
 * A button for each phase, and under them the words for one: at first the longest that was sampled.
 * @param {Stall} stall
 * @param {Thread} thread
 */
function makePhaseStrip(stall, thread) {
  const strip = make('div', 'phases');
  const words = make('div', 'phase-details');
  const phases = findPhases(thread);
  const buttons = phases.map((phase) => {
    const button = make('button', 'phase', nameOfPhase(phase));
    button.style.cssText = `left: ${formatShare(phase.start, stall.us)}; width: ${formatShare(phase.us, stall.us)}`;
    button.onfocus = button.onclick = () => choose(phase);
    attachTip(button, () => describePhase(phase, stall));
    return button;
  });
  /** @param {Phase} phase */
  const choose = (phase) => {
    buttons.forEach((button, index) => button.setAttribute('aria-pressed', String(phases[index] === phase)));
    showLines(words, describePhase(phase, stall));
  };
  const weightOf = (/** @type {Phase} */ {own, us}) => (own[0]?.marker ? 0 : us);
  const longest = phases.reduce((best, phase) => (weightOf(phase) > weightOf(best) ? phase : best));
  new FocusGroup(strip, '.phase').replace(buttons, buttons[phases.indexOf(longest)]);
  choose(longest);
  return [strip, words];
}
