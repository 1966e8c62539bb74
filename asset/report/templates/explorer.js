
// The controls and tables. Names reach the page only as text nodes.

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
  const rounded = time => Number(time.toFixed(Math.abs(time) < 0.01 ? 4 : 3)) + 0;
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

class Explorer {
  constructor(data) {
    this.data = data;
    this.view = [...data.bounds];
    this.rows = arrangeRows([...data.names.keys()], data.names.length);
  }

  get count() {
    return this.motif?.starts.length ?? 0;
  }

  /** Go to an occurrence. */
  choose(motifNumber, number) {
    const motif = this.data.motifs[motifNumber];
    if (motif !== this.motif) {
      this.motif = motif;
      this.rows = arrangeRows(motif.neurons, this.data.names.length);
      this.sort(0, 1);
    }
    this.motifNumber = motifNumber;
    this.number = Math.max(Math.min(Math.round(number) || 0, this.count - 1), 0);
    this.page = Math.floor(Math.max(this.order.indexOf(this.number), 0) / PAGE_ROWS);
    byId("motif").value = motifNumber;
    Object.assign(byId("number"), { value: this.count ? this.number : "", max: this.count - 1, disabled: !this.count });
    byId("previous").disabled = this.number === 0;
    byId("next").disabled = this.number >= this.count - 1;
    byId("return").disabled = !this.count;
    this.listOccurrences();
    this.listMembers();
    return this.show(this.count ? this.around(this.number) : this.data.bounds);
  }

  /** The same, with an address that leads back here. */
  go(number, motifNumber = this.motifNumber) {
    this.choose(motifNumber, number);
    history.replaceState(null, "", `#show-${motifNumber}-${this.number}`);
  }

  around(number) {
    const { motif, data } = this, start = motif.starts[number], stop = motif.stops[number];
    const [first, last] = data.ownClocks ? data.trials[motif.trials[number]] : data.bounds;
    const margin = data.margin * (stop - start) - 1e-5;
    return [Math.max(start - margin, first), Math.min(stop + margin, last)];
  }

  /** Draw a stretch of time, moved into the recording if it reaches beyond. */
  show([start, stop]) {
    const [first, last] = this.data.bounds;
    const width = Math.min(Math.max(stop - start, 20 * this.data.tick), last - first);
    start = Math.max(Math.min(start, last - width), first);
    this.view = [start, start + width];
    byId("raster").style.height = `${Math.min(Math.max(70 + 13 * this.rows.height, 360), 680)}px`;
    const [raster, shift, showing] = rasterPlot(byId("raster"), this.data, this);
    this.shift = shift;
    byId("showing").textContent = showing;
    return Promise.all([
      Plotly.react(byId("raster"), raster),
      Plotly.react(byId("timeline"), timelinePlot(byId("timeline"), this.data, this)),
    ]);
  }

  move(factor, steps) {
    const width = this.view[1] - this.view[0], middle = this.view[0] + width * (0.5 + steps);
    this.show([middle - (factor * width) / 2, middle + (factor * width) / 2]);
  }

  sort(column, sign) {
    const { values } = this.motif.columns[column];
    this.order = [...values.keys()].sort((first, second) => sign * (values[first] - values[second]));
    [this.sorted, this.sign, this.page] = [column, sign, 0];
  }

  listOccurrences() {
    const { motif, count } = this, first = this.page * PAGE_ROWS, table = byId("occurrences");
    const focused = [...table.querySelectorAll("a, button")].indexOf(document.activeElement);
    const heading = motif.columns.map(({ name }, column) => {
      const button = make("button", name), cell = make("th", button);
      button.title = `Sort by ${name}`;
      button.onclick = () => {
        this.sort(column, column === this.sorted ? -this.sign : 1);
        this.listOccurrences();
      };
      if (column === this.sorted) cell.setAttribute("aria-sort", this.sign > 0 ? "ascending" : "descending");
      return cell;
    });
    const rows = this.order.slice(first, first + PAGE_ROWS).map(k => {
      const [number, ...rest] = motif.columns.map(column => cellText(column, k));
      const link = Object.assign(make("a", number), { href: `#show-${this.motifNumber}-${k}` });
      const row = make("tr", ...[link, ...rest].map(content => make("td", content)));
      if (k === this.number) row.setAttribute("aria-current", "true");
      row.onclick = event => (event.preventDefault(), this.go(k));
      return row;
    });
    table.replaceChildren(make("thead", make("tr", ...heading)), make("tbody", ...rows));
    table.querySelectorAll("a, button")[focused]?.focus();
    byId("occurrences-title").textContent = `${motif.name}: ${occurrencesText(count)}`;
    byId("rows").textContent = `Rows ${first + 1} to ${first + rows.length} of ${count.toLocaleString("en")}`;
    byId("pager").hidden = count <= PAGE_ROWS;
    byId("page-back").disabled = first === 0;
    byId("page-on").disabled = first + PAGE_ROWS >= count;
  }

  listMembers() {
    const { motif, data, number } = this, fired = new Map(motif.neurons.map(neuron => [neuron, []]));
    for (const spike of motif.spikes[number] ?? []) {
      fired.get(data.neurons[spike]).push(data.times[spike] - motif.starts[number]);
    }
    const shares = motif.shares.length ? ["Takes part"] : [];
    const heading = ["Neuron", "Delay", ...shares, "Spikes", "Expected at", "Fired at"];
    const rows = motif.neurons.map((neuron, k) => {
      const times = fired.get(neuron), when = times.length ? spanText(times[0], times.at(-1)) : "";
      const due = dueText(passages(motif.legs[number] ?? [], motif.delays[k]));
      const texts = [data.names[neuron], spanText(motif.delays[k]), ...motif.shares.slice(k, k + 1), times.length, due, when];
      return Object.assign(make("tr", ...texts.map(text => make("td", text))), { className: times.length ? "" : "silent" });
    });
    byId("members").replaceChildren(make("thead", make("tr", ...heading.map(text => make("th", text)))), make("tbody", ...rows));
    const share = `${[...fired.values()].filter(times => times.length).length} of the ${rows.length} neurons`;
    byId("members-title").textContent = this.count ? `Its neurons in occurrence ${number}, from the onset` : "Its neurons";
    byId("chosen").textContent = this.count ? `${this.description()}, ${share}` : "No occurrence";
  }

  description() {
    const { motif, number } = this;
    const cell = name => cellText(motif.columns.find(column => column.name === name), number);
    const parts = [
      `Occurrence ${number}: ${cell("Onset (s)")} s to ${cell("Stop (s)")} s`,
      cell("Trial") && `in trial ${cell("Trial")}`,
      cell("Speed") && `${cell("Direction")} at speed ${cell("Speed")}`,
      cell("From (s)") && `positions ${cell("From (s)")} s to ${cell("To (s)")} s`,
    ];
    return parts.filter(Boolean).join(", ");
  }

  /** Go to the occurrence that the address names, if it does. */
  followAddress() {
    const [, motif, number] = (location.hash.match(/^#show-(\d+)-(\d+)$/) ?? []).map(Number);
    if (!this.data.motifs[motif]) return;
    this.choose(motif, number);
    byId("explore").scrollIntoView();
  }

  listen() {
    const turnPage = step => ((this.page += step), this.listOccurrences());
    const clicks = {
      "previous": () => this.go(this.number - 1),
      "next": () => this.go(this.number + 1),
      "return": () => this.go(this.number),
      "whole": () => this.show(this.data.bounds),
      "closer": () => this.move(1 / 3, 0),
      "farther": () => this.move(3, 0),
      "earlier": () => this.move(1, -0.5),
      "later": () => this.move(1, 0.5),
      "page-back": () => turnPage(-1),
      "page-on": () => turnPage(1),
      "save": () => {
        const { clientWidth: width, clientHeight: height } = byId("raster");
        Plotly.downloadImage(byId("raster"), { format: "svg", filename: "spikes", width, height });
      },
    };
    for (const [id, act] of Object.entries(clicks)) byId(id).onclick = act;
    byId("motif").onchange = event => this.go(0, Number(event.target.value));
    byId("number").onchange = event => this.go(event.target.valueAsNumber);
    for (const id of ["timeline", "raster"]) {
      byId(id).on("plotly_click", ({ points: [point] }) => point.customdata === undefined || this.go(point.customdata));
      byId(id).on("plotly_relayout", change => {
        if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
        this.show(byId(id).layout.xaxis.range.map(time => time + (id === "raster" ? this.shift : 0)));
      });
    }
    addEventListener("hashchange", () => this.followAddress());
    // A link to the occurrence that is shown already changes no address.
    for (const link of document.querySelectorAll(".long a[href^='#show-']")) {
      link.onclick = () => void (link.hash === location.hash && this.followAddress());
    }
    let width = byId("raster").clientWidth;
    addEventListener("resize", () => {
      if (width !== (width = byId("raster").clientWidth)) this.show(this.view);
    });
  }
}

function occurrencesText(count) {
  return `${count.toLocaleString("en")} occurrence${count === 1 ? "" : "s"}`;
}

// A page with no files beside it gives its figures from within.
for (const link of document.querySelectorAll("figure a[download]")) {
  Object.assign(link, { href: link.closest("figure").querySelector("img").src, hidden: false });
}

Promise.all([readData(), loadLibrary()]).then(async ([data]) => {
  const explorer = new Explorer(data), first = data.motifs.findIndex(motif => motif.starts.length);
  byId("explorer").hidden = false;
  byId("unavailable").hidden = true;
  for (const id of ["chooser", "chosen", "tables", "return"]) byId(id).hidden = !data.motifs.length;
  byId("motif").append(...data.motifs.map((motif, k) => new Option(`${motif.name} (${occurrencesText(motif.starts.length)})`, k)));
  await (data.motifs.length ? explorer.choose(Math.max(first, 0), 0) : explorer.show(data.bounds));
  explorer.listen();
  explorer.followAddress();
  byId("explorer").dataset.ready = "true";
});
