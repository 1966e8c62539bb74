
// The two plots, as traces and layouts for Plotly.

// Beyond this many, single spikes merge into a black field, so their rates are drawn.
const MOST_TICKS = 30000;
// Of more motifs than this, all but the chosen one share a lane of the timeline.
const MOST_LANES = 5;
// In pixels: the height of a lane, how far a click may miss, and the least height of a spike.
const LANE = 15, CLICK_REACH = 8, LEAST_TICK = 2.5;
const DARK = "#333333", GREY = "#9a9a9a", LIGHT = "#e8e8e8", ABSENT = "#fdf0d0";
const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, typesetMath: false };

/** Plotly reads tags in its labels, but a name must stay text. */
function asText(name) {
  return name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shortened(name, most) {
  const letters = [...name], half = most >> 1;
  return letters.length <= most ? name : [...letters.slice(0, half - 1), "…", ...letters.slice(-half)].join("");
}

function timeText(seconds) {
  const [value, unit] = seconds && Math.abs(seconds) < 0.9995 ? [1000 * seconds, "ms"] : [seconds, "s"];
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return `${value.toLocaleString("en", digits).replace("-", "−")} ${unit}`;
}

/** One path of many strokes, which a browser draws far quicker than as many markers. */
function strokes(name, lines, color, width) {
  const x = [], y = [];
  for (const [time, top, bottom] of lines) x.push(time, time, null), y.push(top, bottom, null);
  return { name, x, y, mode: "lines", line: { color, width, simplify: false }, hoverinfo: "skip" };
}

function boxes(name, pairs, top, bottom, fillcolor, line = { width: 0 }) {
  const x = pairs.flatMap(([start, stop]) => [start, stop, stop, start, start, null]);
  const y = pairs.flatMap(() => [top, top, bottom, bottom, top, null]);
  return { name, x, y, mode: "lines", fill: "toself", fillcolor, line, hoverinfo: "skip" };
}

function layoutOf(element, xaxis, yaxis, more) {
  const plain = { showgrid: false, zeroline: false, type: "linear" };
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    font: { family: "system-ui, Arial, sans-serif", size: 12, color: DARK },
    showlegend: false,
    hovermode: "closest",
    // A finger must still scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: { ...plain, ticks: "outside", showline: true, tickangle: 0, exponentformat: "none",
             separatethousands: true,
             nticks: Math.floor(element.clientWidth / 100) + 1, ...xaxis },
    yaxis: { ...plain, fixedrange: true, ...yaxis },
    ...more,
  };
}

/** The pixels of a plot's data area, and the point there that a mouse event names. */
function pointOf(element, event) {
  const box = element.querySelector(".nsewdrag").getBoundingClientRect();
  const [left, right] = element.layout.xaxis.range, [bottom, top] = element.layout.yaxis.range;
  const across = (event.clientX - box.left) / box.width, down = (event.clientY - box.top) / box.height;
  return {
    isInside: Math.min(across, down) >= 0 && Math.max(across, down) <= 1,
    x: left + across * (right - left), xPixel: (right - left) / box.width,
    y: top + down * (bottom - top), yPixel: (bottom - top) / box.height,
  };
}

/** The lanes of the timeline from the top, each with its name and its motifs. */
function lanesOf({ motifs, events }, chosen) {
  const own = motif => ({ name: motif.name, motifs: [motif] });
  const lanes = motifs.length <= MOST_LANES
    ? motifs.map(own)
    : [own(chosen), { name: "Others", motifs: motifs.filter(motif => motif !== chosen) }];
  return events.pairs.length ? [...lanes, { name: "Events", motifs: [] }] : lanes;
}

/** The whole recording, with each occurrence above its lane's line or, if it runs backward, below. */
function timelinePlot(element, data, { motif: chosen, view }) {
  const lanes = lanesOf(data, chosen), height = Math.max(lanes.length, 1);
  element.style.height = `${30 + Math.max(LANE * height, 24)}px`;
  const traces = [boxes("view", [view], 0, height, "#0072b222", { color: "#0072b2", width: 1 })];
  lanes.forEach(({ motifs }, lane) => {
    for (const motif of motifs) {
      for (const { name, numbers, color } of byTest(motif, [...motif.starts.keys()])) {
        const lines = numbers.map(k => [motif.middles[k], lane + 0.6, lane + (motif.directions[k] < 0 ? 1 : 0.05)]);
        traces.push(strokes(name, lines, color, motif === chosen ? 2 : 1));
      }
    }
  });
  traces.push(strokes("events", data.events.pairs.map(([x]) => [x, height - 0.4, height - 0.9]), DARK, 1));
  const xaxis = { range: [...data.bounds], ticksuffix: " s", showline: false };
  const yaxis = {
    range: [height, 0], showgrid: true, gridcolor: "#cccccc", tickfont: { size: 11 },
    tickvals: lanes.map((_, lane) => lane + 0.6),
    ticktext: lanes.map(({ name }) => (name === chosen?.name ? `<b>${name}</b>` : name)),
  };
  const more = { margin: { l: 64, r: 20, t: 4, b: 26 } };
  return { data: traces, layout: layoutOf(element, xaxis, yaxis, more), config: CONFIG };
}

/** The motif and the number of the occurrence whose mark in the timeline is at this point. */
function markAt(data, chosen, { x, y, xPixel }) {
  const motifs = lanesOf(data, chosen)[Math.floor(y)]?.motifs ?? [];
  return best(motifs.flatMap(motif => motif.middles.map((_, k) => [motif, k])), ([motif, k]) => {
    const distance = Math.abs(motif.middles[k] - x) / xPixel;
    return distance <= CLICK_REACH ? distance : Infinity;
  });
}

function heatmap({ edges, tops, rates }) {
  const positive = Float64Array.from(rates.flat().filter(rate => rate > 0)).sort();
  return {
    name: "rates", type: "heatmap", x: edges, y: tops, z: rates,
    zmin: 0, zmax: 1.5 * (positive[Math.floor(0.99 * positive.length)] ?? 1),
    colorscale: [[0, "#ffffff"], [1, "#000000"]], hoverinfo: "skip",
    colorbar: { title: { text: "Rate (Hz)", side: "right" }, thickness: 8, xpad: 4, outlinewidth: 0.5 },
  };
}

/** The spikes in view or their rates, and a sentence on which they are. */
function background(element, data, { motif, rows, view }, tick) {
  const [first, last] = view.map(time => countBelow(data.times, time + (time === view[1]) * data.tick));
  const held = motif?.complete ?? data.complete, width = view[1] - view[0];
  const isComplete = !data.complete.gaps(...view).length;
  const isHeld = held.length(...view) >= width / 2;
  // Single occurrences are shown even where the page has only their own spikes.
  const isClose = data.counts && width * (data.counts.length / data.names.length) < 3 * (data.bounds[1] - data.bounds[0]);
  if (last - first > MOST_TICKS || !(isHeld || isClose)) {
    const rates = ratesOf(data, rows, view, Math.floor(element.clientWidth / 3), isComplete);
    return [[heatmap(rates)], `Firing rates in steps of ${timeText(rates.step)}.`];
  }
  const members = [], others = [];
  for (let k = first; k < last; k++) {
    (rows.rowOf[data.neurons[k]] < rows.nMembers ? members : others).push(tick(k));
  }
  const traces = [
    strokes("others", others, GREY, 1),
    strokes("members", members, DARK, 1),
  ];
  if (isComplete) return [traces, `All ${(last - first).toLocaleString("en")} spikes in view.`];
  const absent = [
    boxes("absent", held.gaps(...view), 0, rows.nMembers, ABSENT),
    boxes("absent", data.complete.gaps(...view), rows.nMembers, rows.height, ABSENT),
  ];
  return [[...absent, ...traces], "Where the ground is yellow, this page lacks spikes."];
}

/** Trials with clocks of their own lie end to end, but one alone is shown on its clock. */
function clockOf(data, view) {
  if (!data.ownClocks) return [0, "Time (s)"];
  const trial = data.trials.findIndex(([start, stop]) => start <= view[0] + 1e-5 && stop >= view[1] - 1e-5);
  return trial < 0 ? [0, "Time, trials end to end (s)"] : [data.shifts[trial], `Time in trial ${trial} (s)`];
}

function rasterPlot(element, data, state) {
  const { motif, rows, view } = state, [shift, title] = clockOf(data, view);
  const least = (LEAST_TICK * rows.height) / element.clientHeight;
  const tick = spike => {
    const row = rows.rowOf[data.neurons[spike]], top = rows.top(row), height = rows.top(row + 1) - top;
    return [data.times[spike], top + 0.08 * height, top + Math.max(0.92 * height, least)];
  };
  const [ground, showing] = background(element, data, state, tick);
  const [marks, annotations] = motif ? occurrenceTraces(element, data, state, tick) : [[], []];
  const gaps = data.searched.gaps(...view), events = data.events.within(...view);
  const edges = data.searched.within(...view).slice(1);
  const traces = [
    ...ground,
    boxes("unsearched", gaps.length <= 100 ? gaps : [], 0, rows.height, LIGHT),
    strokes("trials", edges.length <= 100 ? edges.map(([x]) => [x, 0, rows.height]) : [], GREY, 0.5),
    boxes("events", events, 1.005 * rows.height, 1.02 * rows.height, DARK, { color: DARK, width: 0.5 }),
    ...marks,
  ].filter(trace => trace.x.length);
  for (const each of traces) each.x = each.x.map(x => (x === null ? x : x - shift));
  for (const each of annotations) each.x -= shift;

  const perRow = (element.clientHeight - 70) / rows.height, step = Math.ceil(12.5 / perRow);
  const named = [...Array(rows.nMembers).keys()].filter(row => row % step === 0);
  const longest = element.clientWidth < 600 ? 8 : 16;
  const yaxis = {
    range: [rows.height * (events.length ? 1.025 : 1), 0],
    title: { text: motif ? "Neuron, in firing order" : "Neuron", standoff: 6 },
    automargin: true,
    tickfont: { size: 11 },
    tickvals: named.map(row => row + 0.5),
    ticktext: named.map(row => asText(shortened(data.names[rows.order[row]], longest))),
  };
  const shapes = [];
  if (rows.nOthers) {
    yaxis.tickvals.push((rows.nMembers + rows.height) / 2);
    yaxis.ticktext.push(perRow * (rows.height - rows.nMembers) > 40 ? `${rows.nOthers.toLocaleString("en")}<br>others` : "");
    shapes.push({ type: "line", xref: "paper", x0: 0, x1: 1, y0: rows.nMembers, y1: rows.nMembers, line: { color: DARK, width: 0.5 } });
  }
  const xaxis = { range: view.map(time => time - shift), title: { text: title, standoff: 6 } };
  const more = { margin: { l: 64, r: 20, t: 22, b: 46 }, annotations, shapes };
  const notes = [showing, gaps.length && gaps.length <= 100 && "Grey time was not searched.", events.length && "Bars along the bottom are the events."];
  return [{ data: traces, layout: layoutOf(element, xaxis, yaxis, more), config: CONFIG }, shift, notes.filter(Boolean).join(" ")];
}
