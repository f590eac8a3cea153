// The flame graph: callers on top, each box coloured by the state that most of its time was spent in.
/* global data, buildTree, indexOfMax, sum */
/* global byId, make, inState, formatTime, formatShare, formatPlace, formatStates, showLines, attachTip, FocusGroup */
/* exported FlameGraph */
'use strict';

const ROW_PIXELS = 22;
/** A narrower box would be under two pixels wide. Zooming in shows it. */
const MIN_BOX_SHARE = 0.0015;
/** Keeps drawing quick, and still holds the deepest stack of a report. The widest boxes are kept. */
const MAX_BOXES = 5000;
/** A narrower box has no room for a name. */
const MIN_LABEL_SHARE = 0.035;
/** A search zooms in until its match has room for most names. */
const MIN_MATCH_SHARE = 0.15;
/** A box is scrolled to this far down the view, which leaves room for its callers and its callees. */
const REVEAL_AT_SHARE = 0.6;
const MAX_PLACES = 4;

/** @typedef {{call: Call, left: number, width: number}} Box */

class FlameGraph {
  constructor() {
    this.element = byId('flame');
    this.search = /** @type {HTMLInputElement} */ (byId('search'));
    this.glue = /** @type {HTMLInputElement} */ (byId('glue'));
    this.focus = new FocusGroup(this.element, '.frame', (from, key) => this.neighbour(from, key));
    /** @type {Span[]} */
    this.spans = [];
    /** @type {Func|undefined} */
    this.culprit = undefined;
    this.root = buildTree([], false);
    /** Where the graph opens: the culprit, or else the end of the heaviest path. */
    this.home = this.root;
    this.zoomed = this.root;
    /** The zoom to go back to after a search has zoomed in on a match. */
    this.chosenZoom = this.root;
    /** @type {Map<Call, HTMLElement>} */
    this.boxes = new Map();
    /** @type {Map<EventTarget|null, Call>} */
    this.calls = new Map();
    /** @type {Call[]} Heaviest first, turned so that the one in view is at the front. */
    this.matches = [];
    this.listen();
  }

  listen() {
    this.search.addEventListener('input', () => this.findMatches());
    this.search.addEventListener('keydown', ({key}) => key === 'Enter' && this.showNextMatch());
    this.glue.addEventListener('change', () => this.rebuild());
    byId('reset').addEventListener('click', () => this.resetZoom());
    this.element.addEventListener('click', ({target}) => {
      const call = this.calls.get(target);
      if (call) {
        this.chosenZoom = call;
        this.reveal(call);
      }
    });
    this.element.addEventListener('focusin', ({target}) => {
      showLines(byId('box-details'), this.describe(this.calls.get(target)));
    });
    attachTip(this.element, ({target}) => this.describe(this.calls.get(target)));
  }

  /**
   * @param {Span[]} spans
   * @param {Func|undefined} culprit
   */
  show(spans, culprit) {
    this.spans = spans;
    this.culprit = culprit;
    this.rebuild();
  }

  rebuild() {
    this.root = buildTree(this.spans, this.glue.checked);
    const ownOfHeaviest = this.root.heaviestLeaf().path().filter(({func}) => func?.own ?? true);
    this.home = this.root.find(({func}) => func === this.culprit)[0] ?? ownOfHeaviest[ownOfHeaviest.length - 1];
    this.chosenZoom = this.root;
    this.findMatches();
  }

  /** Stays at the box that has the focus or, if that is now too narrow to draw, at its nearest caller. */
  resetZoom() {
    const current = this.calls.get(this.focus.stop ?? null) ?? this.home;
    const wide = current.path().filter(({us}) => us >= this.root.us * MIN_LABEL_SHARE);
    this.chosenZoom = this.root;
    this.reveal(wide[wide.length - 1]);
  }

  /**
   * Draws the graph with a call in view and described. It leaves the chosen zoom only as far as it has to.
   * @param {Call} call
   * @param {number} minShare Of the width, for its box.
   */
  reveal(call, minShare = MIN_LABEL_SHARE) {
    const path = call.path();
    const candidates = path.includes(this.chosenZoom) ? path.slice(this.chosenZoom.depth) : path;
    this.zoomed = candidates.find(({us}) => call.us >= us * minShare) ?? call;
    byId('reset').setAttribute('aria-disabled', String(this.zoomed === this.root));

    this.boxes = new Map(this.layOut().map((box) => [box.call, this.draw(box)]));
    this.calls = new Map([...this.boxes].map(([each, element]) => [element, each]));
    this.focus.replace([...this.boxes.values()], this.boxes.get(call));
    this.element.style.height = `${(Math.max(...[...this.boxes.keys()].map(({depth}) => depth)) + 1) * ROW_PIXELS}px`;
    this.element.classList.toggle('searching', this.query() !== '');
    showLines(byId('box-details'), this.describe(call));

    const view = byId('flame-scroll');
    view.scrollTop = (call.depth - Math.floor((view.clientHeight * REVEAL_AT_SHARE) / ROW_PIXELS)) * ROW_PIXELS;
  }

  /** @returns {Box[]} The zoomed call's callers, itself, and what it calls. */
  layOut() {
    const callers = this.zoomed.path().map((call) => ({call, left: 0, width: 1}));
    const boxes = callers.splice(-1);
    for (const box of boxes) {
      let left = box.left;
      for (const call of box.call.callees) {
        const width = call.us / this.zoomed.us;
        if (width >= MIN_BOX_SHARE) {
          boxes.push({call, left, width});
          left += width;
        }
      }
    }
    return callers.concat(boxes.sort((a, b) => b.width - a.width).slice(0, MAX_BOXES));
  }

  /** @param {Box} box */
  draw({call, left, width}) {
    const {func} = call;
    const element = make('button', 'frame', func ? func.brief : `all: ${formatTime(call.us)}`);
    element.classList.toggle('hatched', Boolean(func?.marker));
    element.classList.toggle('narrow', width < MIN_LABEL_SHARE);
    element.classList.toggle('caller', call.depth < this.zoomed.depth);
    element.classList.toggle('culprit', call === this.home && func === this.culprit);
    element.classList.toggle('match', this.isMatch(call));
    element.style.cssText = `top: ${call.depth * ROW_PIXELS}px; left: ${left * 100}%; width: ${width * 100}%`;
    return inState(element, func ? indexOfMax(call.byState) : data.states.indexOf('other'));
  }

  /**
   * Up and down go to the caller and the heaviest callee, and left and right along the row.
   * @param {HTMLElement} from
   * @param {string} key
   */
  neighbour(from, key) {
    const call = /** @type {Call} */ (this.calls.get(from));
    const row = [...this.boxes].filter(([{depth}]) => depth === call.depth).map(([, element]) => element)
        .sort((a, b) => parseFloat(a.style.left) - parseFloat(b.style.left));
    /** @type {Record<string, HTMLElement|undefined>} */
    const neighbours = {
      ArrowUp: this.boxes.get(call.caller ?? call),
      ArrowDown: call.callees.map((callee) => this.boxes.get(callee)).find(Boolean),
      ArrowLeft: row[row.indexOf(from) - 1],
      ArrowRight: row[row.indexOf(from) + 1],
      Home: this.boxes.get(this.root),
      End: this.boxes.get(call.heaviestLeaf()),
    };
    return neighbours[key];
  }

  query() {
    return this.search.value.trim().toLowerCase();
  }

  /** @param {Call} call */
  isMatch({func, places}) {
    const query = this.query();
    return func !== null && query !== '' && [func.brief, func.name, func.module, ...[...places.keys()].map(formatPlace)]
        .some((text) => text.toLowerCase().includes(query));
  }

  findMatches() {
    const query = this.query();
    const outermost = query === '' ? [] : this.root.find((call) => this.isMatch(call));
    // A box with just that label comes before callers that have it among their template arguments.
    const exact = query === '' ? [] : this.root.find(({func}) => func?.brief.toLowerCase() === query);
    this.matches = [...new Set([...exact, ...outermost])];
    const us = sum(outermost.map((call) => call.us));
    const found = us > 0 ? `Matched ${formatTime(us)}, ${formatShare(us, this.root.us)}` : 'No match';
    byId('matched').textContent = query === '' ? '' : found;
    if (this.matches.length > 0) {
      this.reveal(this.matches[0], MIN_MATCH_SHARE);
    } else {
      this.reveal(this.chosenZoom === this.root ? this.home : this.chosenZoom);
    }
  }

  showNextMatch() {
    if (this.matches.length > 0) {
      this.matches.push(...this.matches.splice(0, 1));
      this.reveal(this.matches[0], MIN_MATCH_SHARE);
    }
  }

  /** @param {Call|undefined} call */
  describe(call) {
    if (!call) {
      return [];
    }
    const places = call.rankedPlaces().slice(0, MAX_PLACES);
    const lines = places.map(([place, us], index) =>
      (index === 0 ? place : formatPlace(place)) + (places.length > 1 ? ` (${formatShare(us, call.us)})` : ''));
    return [
      `${call.func?.brief ?? 'all'}: ${formatTime(call.us)}, ${formatShare(call.us, this.root.us)} of all; ` +
          `${formatTime(call.selfUs())} in itself; ${formatStates(call.byState)}`,
      [lines.join(', '), call.func?.module].filter(Boolean).join(' in '),
      call.func && call.func.name !== call.func.brief ? call.func.name : '',
    ];
  }
}
