
// The caption and the two tables. Names reach the page only as text nodes.

const PAGE_ROWS = 10, MOST_PASSES = 3;
const byId = id => document.getElementById(id);

function make(tag, ...content) {
  const element = document.createElement(tag);
  element.append(...content);
  return element;
}

function cellText(column, row) {
  return column && (column.texts?.[row] ?? column.values[row].toFixed(column.decimals));
}

/** To the step of the page's times, but to whole milliseconds from ten on. */
function spanText(first, last = first) {
  const rounded = time => (Math.abs(time) < 0.1 ? Number(time.toFixed(Math.abs(time) < 0.01 ? 4 : 3)) + 0 : time);
  return [...new Set([first, last].map(time => timeText(rounded(time))))].join(" to ");
}

/** When an occurrence arrives at a position: never if it skips that part, or once for each pass. */
function passages(legs, position) {
  const times = [];
  for (let k = 0; k < legs.length; k += 4) {
    const [start, stop, first, last] = legs.slice(k, k + 4), share = (position - first) / (last - first);
    const hasArrived = share === 0 && legs[k - 1] === first;
    if (share >= 0 && share <= 1 && !hasArrived) times.push(start + share * (stop - start));
  }
  return times;
}

function dueText(times) {
  return [...times.slice(0, MOST_PASSES).map(time => spanText(time)), ...(times.length > MOST_PASSES ? ["…"] : [])].join(", ");
}

function occurrencesText(count) {
  return `${count.toLocaleString("en")} occurrence${count === 1 ? "" : "s"}`;
}

/** One page of a motif's occurrences, sorted by any column. */
class OccurrenceTable {
  constructor(onChoice) {
    this.onChoice = onChoice;
    byId("page-back").onclick = () => this.list(this.page - 1);
    byId("page-on").onclick = () => this.list(this.page + 1);
  }

  /** Turn to the page of this occurrence, if there is one. */
  show(motif, number) {
    if (motif !== this.motif) (this.motif = motif), this.sort(0, 1);
    this.number = number;
    this.list(number === undefined ? this.page : Math.floor(this.order.indexOf(number) / PAGE_ROWS));
    const row = byId("occurrences").querySelector("[aria-current]"), box = byId("occurrences").parentElement;
    if (row) box.scrollTop = row.offsetTop + row.offsetHeight / 2 - box.clientHeight / 2;
  }

  sort(column, sign) {
    const { values } = this.motif.columns[column];
    this.order = [...values.keys()].sort((first, second) => sign * (values[first] - values[second]));
    [this.sorted, this.sign, this.page] = [column, sign, 0];
  }

  list(page) {
    this.page = page;
    const { motif } = this, count = this.order.length, first = page * PAGE_ROWS, table = byId("occurrences");
    const focused = [...table.querySelectorAll("a, button")].indexOf(document.activeElement);
    const heading = motif.columns.map(({ name }, column) => {
      const button = make("button", name), cell = make("th", button);
      button.title = `Sort by ${name}`;
      button.onclick = () => {
        this.sort(column, column === this.sorted ? -this.sign : 1);
        this.list(0);
      };
      if (column === this.sorted) cell.setAttribute("aria-sort", this.sign > 0 ? "ascending" : "descending");
      return cell;
    });
    const rows = this.order.slice(first, first + PAGE_ROWS).map(k => {
      const [number, ...rest] = motif.columns.map(column => cellText(column, k));
      const link = Object.assign(make("a", number), { href: `#show-${motif.number}-${k}` });
      const row = make("tr", ...[link, ...rest].map(content => make("td", content)));
      if (k === this.number) row.setAttribute("aria-current", "true");
      row.classList.toggle("faint", motif.untested.has(k));
      row.onclick = event => (event.preventDefault(), this.onChoice(k));
      return row;
    });
    table.replaceChildren(make("thead", make("tr", ...heading)), make("tbody", ...rows));
    table.querySelectorAll("a, button")[focused]?.focus({ preventScroll: true });
    byId("occurrences-title").textContent = `${motif.name}: ${occurrencesText(count)}`;
    byId("rows").textContent = `Rows ${first + 1} to ${first + rows.length}`;
    byId("pager").hidden = count <= PAGE_ROWS;
    byId("page-back").disabled = first === 0;
    byId("page-on").disabled = first + PAGE_ROWS >= count;
  }
}

/** A motif's neurons and, given an occurrence, what they did in it. */
function listMembers(data, motif, number) {
  const columns = { Neuron: motif.neurons.map(neuron => data.names[neuron]), ...motif.certainty };
  if (number !== undefined) {
    const fired = new Map(motif.neurons.map(neuron => [neuron, []]));
    for (const spike of motif.spikes[number]) fired.get(data.neurons[spike]).push(data.times[spike] - motif.starts[number]);
    columns["Spikes"] = [...fired.values()].map(times => times.length);
    columns["Expected at"] = motif.delays.map(delay => dueText(passages(motif.legs[number], delay)));
    columns["Fired at"] = [...fired.values()].map(times => (times.length ? spanText(times[0], times.at(-1)) : ""));
  }
  const rows = motif.neurons.map((_, k) => {
    const row = make("tr", ...Object.values(columns).map(texts => make("td", texts[k])));
    row.classList.toggle("faint", columns["Spikes"]?.[k] === 0);
    return row;
  });
  const heading = make("tr", ...Object.keys(columns).map(name => make("th", name)));
  byId("members").replaceChildren(make("thead", heading), make("tbody", ...rows));
  byId("members-title").textContent = `Its neurons${number === undefined ? "" : `, and their spikes from the onset of occurrence ${number}`}`;
}

function description(data, motif, number) {
  if (number === undefined) return motif.starts.length ? `No occurrence of ${motif.name} in view` : "No occurrence";
  const cell = name => cellText(motif.columns.find(column => column.name === name), number);
  const fired = new Set(Array.from(motif.spikes[number], spike => data.neurons[spike]));
  const test = name => `${name} ${/^\d/.test(cell(name)) ? "= " : ""}${cell(name)}`;
  const parts = [
    `Occurrence ${number}: ${cell("Onset (s)")} s to ${cell("Stop (s)")} s`,
    cell("Trial") && `${cell("In trial (s)") ? `${cell("In trial (s)")} s into` : "in"} trial ${cell("Trial")}`,
    cell("Speed") && `${cell("Direction")} at speed ${cell("Speed")}`,
    cell("From (s)") && `positions ${cell("From (s)")} s to ${cell("To (s)")} s`,
    `${fired.size} of the ${motif.neurons.length} neurons`,
    cell("p") && (motif.untested.has(number) ? "learnt from, so not tested" : `${test("p")}, ${test("q")}`),
  ];
  return parts.filter(Boolean).join(", ");
}
