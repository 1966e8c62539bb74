
// The controls. The chosen occurrence is always one that is in view, or none.

class Explorer {
  constructor(data) {
    this.data = data;
    this.view = [...data.bounds];
    this.rows = arrangeRows([...data.names.keys()], data.names.length);
    this.table = new OccurrenceTable(number => {
      this.go(number);
      byId("plots").scrollIntoView({ block: "nearest" });
    });
  }

  /** Describe an occurrence, or only its motif. It takes a `draw` to show it. */
  choose(motif, number) {
    const count = motif.starts.length;
    if (motif !== this.motif) this.rows = arrangeRows(motif.neurons, this.data.names.length);
    [this.motif, this.number] = [motif, number];
    byId("motif").value = motif.number;
    Object.assign(byId("number"), { value: number ?? "", max: count - 1, disabled: !count });
    byId("previous").disabled = this.neighbour(-1) === undefined;
    byId("next").disabled = this.neighbour(1) === undefined;
    byId("return").disabled = number === undefined;
    byId("chosen").textContent = description(this.data, motif, number);
    this.table.show(motif, number);
    listMembers(this.data, motif, number);
  }

  /** The occurrence after the chosen one or after the view; with -1, that before. */
  neighbour(way) {
    const { motif, number, view } = this;
    if (number !== undefined) return number + way in motif.starts ? number + way : undefined;
    const leads = motif.middles.map(middle => way * (middle - view[0]));
    return best(leads.keys(), k => (leads[k] > 0 ? leads[k] : Infinity));
  }

  /** Zoom to an occurrence. */
  open(number, motif) {
    const last = motif.starts.length - 1;
    number = last < 0 ? undefined : Math.max(Math.min(Math.round(number) || 0, last), 0);
    this.setView(last < 0 ? this.data.bounds : this.around(motif, number));
    this.choose(motif, number);
    return this.draw();
  }

  /** The same, with an address that leads back here. */
  go(number, motif = this.motif) {
    this.open(number, motif);
    this.setAddress();
  }

  setAddress() {
    history.replaceState(null, "", this.number === undefined ? "#explore" : `#show-${this.motif.number}-${this.number}`);
  }

  around(motif, number) {
    const { data } = this, start = motif.starts[number], stop = motif.stops[number];
    const [first, last] = data.ownClocks ? data.trials[motif.trials[number]] : data.bounds;
    const margin = data.margin * (stop - start) - 1e-5;
    return [Math.max(start - margin, first), Math.min(stop + margin, last)];
  }

  /** Moved into the recording if it reaches beyond. */
  setView([start, stop]) {
    const [first, last] = this.data.bounds;
    const width = Math.min(Math.max(stop - start, 20 * this.data.tick), last - first);
    start = Math.max(Math.min(start, last - width), first);
    this.view = [start, start + width];
  }

  /** Show a stretch of time. If `motif` does not occur in it, one of the `others` may be chosen. */
  show(view, motif = this.motif, others = []) {
    const [start, stop] = this.view, chosen = motif === this.motif ? this.number : undefined;
    this.setView(view);
    const isWider = this.view[0] <= start + 1e-9 && this.view[1] >= stop - 1e-9;
    if (motif && !(isWider && chosen !== undefined)) {
      const [found, number] = centred([motif], this.view, chosen) ?? centred(others, this.view) ?? [motif];
      this.choose(found, number);
      this.setAddress();
    }
    return this.draw();
  }

  draw() {
    // The timeline comes first, since the raster has the height that it leaves.
    const timeline = timelinePlot(byId("timeline"), this.data, this);
    const [raster, shift, showing] = rasterPlot(byId("raster"), this.data, this);
    this.shift = shift;
    byId("showing").textContent = showing;
    return Promise.all([Plotly.react(byId("raster"), raster), Plotly.react(byId("timeline"), timeline)]);
  }

  move(factor, steps) {
    const width = this.view[1] - this.view[0], middle = this.view[0] + width * (0.5 + steps);
    this.show([middle - (factor * width) / 2, middle + (factor * width) / 2]);
  }

  /** Go to the occurrence that the address names, if it does. */
  followAddress() {
    const [, motif, number] = (location.hash.match(/^#show-(\d+)-(\d+)$/) ?? []).map(Number);
    if (!this.data.motifs[motif]) return;
    this.open(number, this.data.motifs[motif]);
    byId("explore").scrollIntoView();
  }

  /** `find` gives the motif and the occurrence at a point, and `shift` leads to the page's axis. */
  listenToPlot(element, find, shift) {
    // Plotly's own event needs a label to hover over, which many thousand spikes cannot have.
    element.addEventListener("click", event => {
      const point = pointOf(element, event);
      const [motif, number] = (this.motif && point.isInside && find({ ...point, x: point.x + shift() })) || [];
      if (motif) this.go(number, motif);
    });
    element.on("plotly_relayout", change => {
      if (!("xaxis.range[0]" in change || "xaxis.range[1]" in change)) return;
      this.show(element.layout.xaxis.range.map(time => time + shift()), this.motif, this.data.motifs);
    });
  }

  listen() {
    const { data } = this;
    const clicks = {
      "previous": () => this.go(this.neighbour(-1)),
      "next": () => this.go(this.neighbour(1)),
      "return": () => this.go(this.number),
      "whole": () => this.show(data.bounds),
      "closer": () => this.move(1 / 3, 0),
      "farther": () => this.move(3, 0),
      "earlier": () => this.move(1, -0.5),
      "later": () => this.move(1, 0.5),
      "save": () => {
        const { clientWidth: width, clientHeight: height } = byId("raster");
        Plotly.downloadImage(byId("raster"), { format: "svg", filename: "spikes", width, height });
      },
    };
    for (const [id, act] of Object.entries(clicks)) byId(id).onclick = act;
    byId("motif").onchange = event => this.show(this.view, data.motifs[event.target.value]);
    byId("number").onchange = event => this.go(event.target.valueAsNumber);
    this.listenToPlot(byId("timeline"), point => markAt(data, this.motif, point), () => 0);
    this.listenToPlot(byId("raster"), point => occurrenceAt(data, this, point), () => this.shift);
    addEventListener("hashchange", () => this.followAddress());
    // A link to the occurrence that is shown already changes no address.
    for (const link of document.querySelectorAll(".long a[href^='#show-']")) {
      link.onclick = () => void (link.hash === location.hash && this.followAddress());
    }
    new ResizeObserver(() => {
      const { clientWidth, clientHeight, layout } = byId("raster");
      if (clientWidth !== layout.width || clientHeight !== layout.height) this.draw();
    }).observe(byId("raster"));
  }
}

Promise.all([readData(), loadLibrary()]).then(async ([data]) => {
  const explorer = new Explorer(data), first = data.motifs.find(motif => motif.starts.length) ?? data.motifs[0];
  byId("explorer").hidden = false;
  byId("unavailable").hidden = true;
  for (const id of ["chooser", "chosen", "tables", "return"]) byId(id).hidden = !first;
  byId("motif").append(...data.motifs.map((motif, k) => new Option(`${motif.name} (${occurrencesText(motif.starts.length)})`, k)));
  await (first ? explorer.open(0, first) : explorer.draw());
  explorer.listen();
  explorer.followAddress();
  byId("explorer").dataset.ready = "true";
});
