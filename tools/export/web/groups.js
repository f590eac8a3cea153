// The heading, and the groups in the order of `summary`.
/* global data, timeByState, isUnsampled, isDoubtful, groupBy, sum */
/* global byId, make, inState, formatTime, formatShare, formatCount, formatDate, formatPlace, FocusGroup, showPager */
/* exported GroupList, showHeading */
'use strict';

const GROUPS_PER_PAGE = 12;

/**
 * One entry of the list of groups.
 * @typedef {{fingerprint: string, title: string, place: string, summary: string, stalls: Stall[]}} Choice
 */

/** @param {Stall[]} stalls */
function stalledSpans(stalls) {
  return stalls.flatMap(({threads}) => threads[0].spans);
}

function showHeading() {
  const spans = stalledSpans(data.stalls);
  const times = timeByState(spans);
  const total = sum(times);
  byId('headline').textContent = `${formatCount(data.stalls.length, 'stall')}, ${formatTime(total)} in all`;
  const starts = data.stalls.map((stall) => stall.start).sort();
  byId('period').textContent = starts.length === 0 ? 'No report was exported.' :
      `${formatDate(starts[0])} to ${formatDate(starts[starts.length - 1])} UTC`;

  /** @type {(swatch: string, state: number, label: string, us: number) => HTMLElement[]} */
  const entry = (swatch, state, label, us) => (us === 0 ? [] : [make('li', '',
      inState(make('span', swatch), state), `${label} `, make('span', 'quiet', formatShare(us, total)))]);
  byId('legend').append(...times.flatMap((us, state) => entry('swatch', state, data.states[state], us)));

  // These cut across the states, so they are kept out of the list that adds up to all the time.
  const timeOf = (/** @type {(node: number) => boolean} */ test) => sum(spans.map(([us, , at]) => (test(at) ? us : 0)));
  const other = data.states.indexOf('other');
  const doubts = [
    ...entry('swatch hatched', other, 'unsampled', timeOf(isUnsampled)),
    ...entry('swatch underlined', other, 'partial or guessed', timeOf(isDoubtful)),
  ];
  byId('doubts').append(...(doubts.length > 0 ? [make('li', 'quiet', 'Of that time:'), ...doubts] : []));
}

class GroupList {
  /** @param {(fingerprint: string) => void} onChoose */
  constructor(onChoose) {
    this.onChoose = onChoose;
    this.focus = new FocusGroup(byId('groups'), '.group');
    this.allUs = sum(data.stalls.map(({us}) => us));
    /** @type {Choice} */
    this.all = {
      fingerprint: '',
      title: 'All stalls',
      place: '',
      summary: formatCount(data.groups.length, 'group'),
      stalls: data.stalls,
    };
    const members = groupBy(data.stalls, (stall) => stall.fingerprint);
    /** @type {Choice[]} */
    this.ranked = data.groups.map(({fingerprint, title, place, call, cause, medianUs, p95Us}, index) => {
      const stalls = members.get(fingerprint) ?? [];
      const spread = `median ${formatTime(medianUs)}, p95 ${formatTime(p95Us)}`;
      const summary = `${stalls.length.toLocaleString('en')} \u00d7 ${cause}, ${spread}`;
      const where = [formatPlace(place), call === '' ? '' : `calling ${call}`].filter(Boolean).join(', ');
      return {fingerprint, title: `${index + 1}. ${title}`, place: where, summary, stalls};
    });
    this.chosen = this.all;
    this.turnTo(0);
  }

  /** @param {string} fingerprint */
  find(fingerprint) {
    return this.ranked.find((choice) => choice.fingerprint === fingerprint) ?? this.all;
  }

  /** @param {Choice} choice */
  choose(choice) {
    if (choice !== this.chosen) {
      this.chosen = choice;
      this.turnTo(Math.floor(Math.max(this.ranked.indexOf(choice), 0) / GROUPS_PER_PAGE));
    }
  }

  /**
   * The chosen group stays listed on every page, since the other views show it.
   * @param {number} page
   */
  turnTo(page) {
    const list = {page, size: GROUPS_PER_PAGE, count: this.ranked.length};
    showPager(byId('groups-pager'), list, (next) => this.turnTo(next));
    const onPage = this.ranked.slice(page * GROUPS_PER_PAGE, (page + 1) * GROUPS_PER_PAGE);
    const shown = [...new Set([this.all, ...(onPage.includes(this.chosen) ? [] : [this.chosen]), ...onPage])];
    const rows = shown.map((choice) => this.makeRow(choice));
    this.focus.replace(rows, rows[shown.indexOf(this.chosen)]);
  }

  /** @param {Choice} choice */
  makeRow(choice) {
    const times = timeByState(stalledSpans(choice.stalls));
    const shares = times.map((us, state) => {
      const share = inState(make('span', ''), state);
      share.style.width = formatShare(us, this.allUs);
      return share;
    });
    const heading = make('span', '', make('strong', '', choice.title), make('span', 'quiet', ` ${choice.place}`));
    const row = make('button', 'row group', heading, make('span', 'figure', formatTime(sum(times))),
        make('span', 'quiet', choice.summary), make('span', 'shares', ...shares));
    row.setAttribute('aria-pressed', String(choice === this.chosen));
    row.onclick = () => this.onChoose(choice.fingerprint);
    return row;
  }
}
