// Small parts that the views share. Names reach the document only as text nodes, never as markup.
/* global data, sum */
/* exported byId, make, inState, formatTime, formatShare, formatCount, formatDate, formatPlace, formatStates */
/* exported showLines, attachTip, FocusGroup, showPager */
'use strict';

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} classes
 * @param {(Node|string)[]} children
 */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...children);
  return element;
}

/**
 * Gives an element the colour of a state.
 * @param {HTMLElement} element
 * @param {number} state
 */
function inState(element, state) {
  element.style.setProperty('--state', `var(--${data.states[state]})`);
  return element;
}

/** @param {number} us */
function formatTime(us) {
  const seconds = Math.floor(us / 1e6);
  if (seconds >= 60) {
    const [count, large, small] = seconds >= 3600 ? [Math.floor(seconds / 60), 'h', 'min'] : [seconds, 'min', 's'];
    return `${Math.floor(count / 60)} ${large} ${String(count % 60).padStart(2, '0')} ${small}`;
  }
  const [value, unit] = seconds > 0 ? [us / 1e6, 's'] : [us / 1e3, 'ms'];
  return `${value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0)} ${unit}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} iso */
function formatDate(iso) {
  return iso.slice(0, 23).replace('T', ' ');
}

/** @param {string} place A file and line. The result has no folder. */
function formatPlace(place) {
  return place.slice(place.lastIndexOf('/') + 1);
}

/** @param {number[]} times By state. */
function formatStates(times) {
  const ranked = [...times.entries()].filter(([, us]) => us > 0).sort((a, b) => b[1] - a[1]);
  const share = (/** @type {number} */ us) => (ranked.length > 1 ? ` ${formatShare(us, sum(times))}` : '');
  return ranked.map(([state, us]) => data.states[state] + share(us)).join(', ');
}

/**
 * @param {HTMLElement} element
 * @param {string[]} lines A heading and further lines. Empty ones are skipped.
 */
function showLines(element, lines) {
  const shown = lines.filter((line) => line !== '');
  element.replaceChildren(...shown.map((line, index) => make('div', index === 0 ? '' : 'quiet', line)));
}

/**
 * Shows a tooltip while the pointer is over an element. What it says must also be written somewhere, for
 * those with no mouse.
 * @param {HTMLElement} element
 * @param {(event: MouseEvent) => string[]} describe A heading and further lines; none hides the tip.
 */
function attachTip(element, describe) {
  const tip = byId('tip');
  const gap = 14;
  element.addEventListener('mousemove', (event) => {
    showLines(tip, describe(event));
    tip.hidden = tip.childElementCount === 0;
    tip.style.left = '0';  // So that its width does not depend on where it last was.
    const room = document.documentElement;
    const below = event.clientY + gap + tip.offsetHeight <= room.clientHeight;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + gap, room.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${Math.max(0, event.clientY + (below ? gap : -gap - tip.offsetHeight))}px`;
  });
  for (const type of ['mouseleave', 'click']) {
    element.addEventListener(type, () => (tip.hidden = true));
  }
}

/** Makes many buttons one stop for Tab, with arrow keys to move among them. */
class FocusGroup {
  /**
   * @param {HTMLElement} element
   * @param {string} selector Matches the buttons.
   * @param {(from: HTMLElement, key: string) => HTMLElement|undefined} [neighbour] By default they are a list.
   */
  constructor(element, selector, neighbour = (from, key) => this.neighbourInList(from, key)) {
    this.element = element;
    this.selector = selector;
    /** @type {HTMLElement|undefined} */
    this.stop = undefined;
    element.addEventListener('focusin', ({target}) => {
      if (target instanceof HTMLElement && target.matches(selector)) {
        this.moveStop(target);
      }
    });
    element.addEventListener('keydown', (event) => {
      const plain = !event.altKey && !event.ctrlKey && !event.metaKey;
      if (plain && this.stop && event.target === this.stop && /^(Arrow|Home|End)/.test(event.key)) {
        event.preventDefault();
        neighbour(this.stop, event.key)?.focus();
      }
    });
  }

  buttons() {
    return /** @type {HTMLElement[]} */ ([...this.element.querySelectorAll(this.selector)]);
  }

  /**
   * Replaces the content, and keeps the focus in the group if it was there.
   * @param {HTMLElement[]} children
   * @param {HTMLElement} [stop] The button that Tab reaches; by default the first.
   */
  replace(children, stop) {
    const hadFocus = this.element.contains(document.activeElement);
    this.element.replaceChildren(...children);
    const buttons = this.buttons();
    buttons.forEach((button) => (button.tabIndex = -1));
    this.moveStop(stop ?? buttons[0]);
    if (hadFocus) {
      this.stop?.focus({preventScroll: true});
    }
  }

  /** @param {HTMLElement|undefined} button */
  moveStop(button) {
    this.stop?.setAttribute('tabindex', '-1');
    this.stop = button;
    this.stop?.setAttribute('tabindex', '0');
  }

  /**
   * @param {HTMLElement} from
   * @param {string} key
   */
  neighbourInList(from, key) {
    const buttons = this.buttons();
    if (key === 'Home' || key === 'End') {
      return buttons[key === 'Home' ? 0 : buttons.length - 1];
    }
    return buttons[buttons.indexOf(from) + (key === 'ArrowUp' || key === 'ArrowLeft' ? -1 : 1)];
  }
}

/**
 * Shows which page of a long list is in view. Pages keep the document small.
 * @param {HTMLElement} pager Holds a label and two buttons.
 * @param {{page: number, size: number, count: number}} list
 * @param {(page: number) => void} turnTo
 */
function showPager(pager, {page, size, count}, turnTo) {
  const [label, back, next] = /** @type {HTMLElement[]} */ ([...pager.children]);
  const end = Math.min((page + 1) * size, count);
  pager.hidden = count <= size;
  label.textContent = `${page * size + 1}\u2013${end} of ${count.toLocaleString('en')}`;
  // A button that is really disabled would drop the focus.
  back.setAttribute('aria-disabled', String(page === 0));
  next.setAttribute('aria-disabled', String(end === count));
  back.onclick = page === 0 ? null : () => turnTo(page - 1);
  next.onclick = end === count ? null : () => turnTo(page + 1);
}
