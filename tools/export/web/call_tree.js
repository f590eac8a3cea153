// Spans merged by function into a call tree.
/* global data, functionAt, placeAt, sum */
/* exported Call, buildTree */
'use strict';

/** A function under one chain of callers. */
class Call {
  /**
   * @param {Func|null} func Null for the root.
   * @param {Call|null} caller
   */
  constructor(func, caller) {
    this.func = func;
    this.caller = caller;
    /** @type {number} */
    this.depth = caller ? caller.depth + 1 : 0;
    this.us = 0;
    this.byState = data.states.map(() => 0);
    /** @type {Map<string, number>} The time at each of its lines. */
    this.places = new Map();
    /** @type {Map<Func, Call>} */
    this.calleeOf = new Map();
    /** @type {Call[]} Heaviest first. */
    this.callees = [];
  }

  /** @param {Func} func */
  callee(func) {
    const callee = this.calleeOf.get(func) ?? new Call(func, this);
    this.calleeOf.set(func, callee);
    return callee;
  }

  /**
   * @param {number[]} byState
   * @param {string} place
   */
  add(byState, place) {
    this.us += sum(byState);
    byState.forEach((us, state) => (this.byState[state] += us));
    if (place !== '') {
      this.places.set(place, (this.places.get(place) ?? 0) + sum(byState));
    }
  }

  selfUs() {
    return this.us - sum(this.callees.map((callee) => callee.us));
  }

  /** Its lines and their times, heaviest first. */
  rankedPlaces() {
    return [...this.places].sort((a, b) => b[1] - a[1]);
  }

  /** From the root down to this one. */
  path() {
    /** @type {Call[]} */
    const path = [];
    for (let call = /** @type {Call|null} */ (this); call; call = call.caller) {
      path.push(call);
    }
    return path.reverse();
  }

  /** Follows the heaviest callee for as long as it outweighs its caller's own time. */
  heaviestLeaf() {
    /** @type {Call} */
    let call = this;
    while (call.callees.length > 0 && call.callees[0].us >= call.selfUs()) {
      call = call.callees[0];
    }
    return call;
  }

  /**
   * The calls below that match, heaviest first. Those below a match are left out, so recursion counts once.
   * @param {(call: Call) => boolean} matches
   */
  find(matches) {
    const found = [];
    const pending = [...this.callees];
    for (const call of pending) {
      if (matches(call)) {
        found.push(call);
      } else {
        call.callees.forEach((callee) => pending.push(callee));
      }
    }
    return found.sort((a, b) => b.us - a.us);
  }
}

/**
 * @param {Span[]} spans
 * @returns {Map<number, number[]>} For each node on their stacks, parents first, the time in and below it by state.
 */
function timesByNode(spans) {
  const nodes = new Set([0]);
  spans.forEach(([, , node]) => nodes.add(node));
  nodes.forEach((node) => nodes.add(data.nodes[node][0]));
  const ascending = [...nodes].sort((a, b) => a - b);
  const times = new Map(ascending.map((node) => [node, data.states.map(() => 0)]));
  const timesOf = (/** @type {number} */ node) => /** @type {number[]} */ (times.get(node));
  spans.forEach(([us, state, node]) => (timesOf(node)[state] += node === 0 ? 0 : us));
  for (const node of ascending.slice(1).reverse()) {
    const ofParent = timesOf(data.nodes[node][0]);
    timesOf(node).forEach((us, state) => (ofParent[state] += us));
  }
  return times;
}

/**
 * @param {Span[]} spans
 * @param {boolean} showGlue Otherwise its time goes to its caller.
 * @returns {Call} The root.
 */
function buildTree(spans, showGlue) {
  const root = new Call(null, null);
  const callOf = new Map([[0, root]]);
  for (const [node, byState] of timesByNode(spans)) {
    const caller = /** @type {Call} */ (callOf.get(data.nodes[node][0]));
    if (node === 0) {
      root.add(byState, '');
    } else if (functionAt(node).glue && !showGlue) {
      callOf.set(node, caller);
    } else {
      const call = caller.callee(functionAt(node));
      call.add(byState, placeAt(node));
      callOf.set(node, call);
    }
  }
  const nameOf = (/** @type {Call} */ call) => call.func?.name ?? '';
  for (const call of new Set(callOf.values())) {
    call.callees = [...call.calleeOf.values()].sort((a, b) => b.us - a.us || nameOf(a).localeCompare(nameOf(b)));
  }
  return root;
}
