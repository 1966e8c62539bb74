"use strict";
// The data of the page, as asset/report/explorer.py packs them. Times are seconds on one axis.

async function inflate(text) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = letters.charCodeAt(k);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpack({ length, bytes }) {
  const planes = await inflate(bytes), values = new Uint32Array(length);
  for (let plane = 0; plane * length < planes.length; plane++) {
    for (let k = 0; k < length; k++) values[k] |= planes[plane * length + k] << (8 * plane);
  }
  return values;
}

function accumulate(steps) {
  for (let k = 1; k < steps.length; k++) steps[k] += steps[k - 1];
  return steps;
}

/** How many of the ascending values are below the limit. */
function countBelow(values, limit) {
  let low = 0, high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The item with the least finite cost, and the first of several. */
function best(items, costOf) {
  let found, least = Infinity;
  for (const item of items) {
    const cost = costOf(item);
    if (cost < least) [found, least] = [item, cost];
  }
  return found;
}

/** Stretches of time that do not overlap. */
class Intervals {
  constructor(pairs) {
    this.pairs = [...pairs].sort((first, second) => first[0] - second[0]);
    this.stops = this.pairs.map(pair => pair[1]);
  }

  within(start, stop) {
    const parts = [];
    for (let k = countBelow(this.stops, start); this.pairs[k]?.[0] < stop; k++) {
      parts.push([Math.max(this.pairs[k][0], start), Math.min(this.pairs[k][1], stop)]);
    }
    return parts;
  }

  length(start, stop) {
    return this.within(start, stop).reduce((sum, part) => sum + part[1] - part[0], 0);
  }

  gaps(start, stop) {
    const edges = [start, ...this.within(start, stop).flat(), stop], gaps = [];
    for (let k = 0; k < edges.length; k += 2) {
      if (edges[k + 1] - edges[k] > 1e-5) gaps.push([edges[k], edges[k + 1]]);
    }
    return gaps;
  }
}

/** The neurons of a motif come first, in firing order. The others are squeezed below them. */
function arrangeRows(members, nNeurons) {
  const isMember = new Set(members);
  const order = [...members, ...[...Array(nNeurons).keys()].filter(k => !isMember.has(k))];
  const nMembers = members.length, nOthers = nNeurons - nMembers, rowOf = new Int32Array(nNeurons);
  const squeeze = Math.min(1, (0.5 * nMembers) / nOthers);
  order.forEach((neuron, row) => (rowOf[neuron] = row));
  const top = row => Math.min(row, nMembers) + Math.max(row - nMembers, 0) * squeeze;
  return { order, rowOf, nMembers, nOthers, top, height: top(nNeurons) };
}

/** The page's policy knows the library by its digest, and lets no other script run. */
async function loadLibrary() {
  const text = new TextDecoder().decode(await inflate(document.getElementById("library").textContent));
  document.head.append(Object.assign(document.createElement("script"), { text }));
}

async function readData() {
  const packed = JSON.parse(document.getElementById("data").textContent);
  const data = JSON.parse(new TextDecoder().decode(await inflate(packed.about)));
  const ticks = accumulate(await unpack(packed.steps)), own = accumulate(await unpack(packed.own));
  const complete = data.complete.map(pairs => new Intervals(pairs));
  data.times = new Float64Array(ticks).map(tick => data.bounds[0] + tick * data.tick);
  data.neurons = await unpack(packed.neurons);
  data.counts = packed.counts && (await unpack(packed.counts));
  data.searched = new Intervals(data.trials);
  data.events = new Intervals(data.events);
  data.complete = complete[0];
  let place = 0;
  data.motifs.forEach((motif, number) => {
    const column = name => motif.columns.find(each => each.name === name)?.values;
    const onAxis = (time, k) => time + data.shifts[motif.trials[k]];
    motif.number = number;
    motif.untested = new Set(motif.untested);
    motif.complete = complete[number + 1];
    motif.starts = column("Onset (s)").map(onAxis);
    motif.stops = column("Stop (s)").map(onAxis);
    motif.middles = motif.starts.map((start, k) => (start + motif.stops[k]) / 2);
    motif.directions = column("Direction") ?? motif.starts.map(() => 1);
    motif.spikes = column("Spikes").map(size => own.subarray(place, (place += size)));
  });
  return data;
}

/** Rates in Hz, for bands of rows and columns of time; null where nothing was searched. */
function ratesOf(data, rows, [start, stop], nColumns, isComplete) {
  const nNeurons = data.names.length, bandOf = new Int32Array(nNeurons), tops = [], sizes = [];
  // Rows thinner than a pixel or two are pooled, or most would fall between the pixels.
  let level = -1;
  rows.order.forEach((neuron, row) => {
    const own = Math.floor((200 * rows.top(row)) / rows.height);
    if (own > level || row === rows.nMembers) tops.push(rows.top(row)), sizes.push(0);
    level = own;
    sizes[(bandOf[neuron] = sizes.length - 1)]++;
  });
  let step = (stop - start) / nColumns, first = 0;
  if (!isComplete) {
    const total = data.counts.length / nNeurons;
    step = (data.bounds[1] - data.bounds[0]) / total;
    first = Math.max(Math.floor((start - data.bounds[0]) / step), 0);
    nColumns = Math.min(Math.ceil((stop - data.bounds[0]) / step), total) - first;
    start = data.bounds[0] + first * step;
  }
  const counts = sizes.map(() => Array(nColumns).fill(0));
  if (isComplete) {
    const last = countBelow(data.times, stop);
    for (let k = countBelow(data.times, start); k < last; k++) {
      const column = Math.min(Math.floor((data.times[k] - start) / step), nColumns - 1);
      counts[bandOf[data.neurons[k]]][column]++;
    }
  } else {
    for (let k = 0; k < nColumns * nNeurons; k++) {
      counts[bandOf[k % nNeurons]][Math.floor(k / nNeurons)] += data.counts[first * nNeurons + k];
    }
  }
  const edges = Array.from({ length: nColumns + 1 }, (_, k) => start + k * step);
  const lengths = edges.slice(1).map((edge, k) => data.searched.length(edges[k], edge));
  const rates = counts.map((row, band) =>
    row.map((count, k) => (lengths[k] > 0.01 * step ? count / sizes[band] / lengths[k] : null)));
  return { edges, step, tops: [...tops, rows.height], rates };
}
